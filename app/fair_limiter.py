"""Sharing a limited resource between clients, so that no client can keep the others from it."""

import math
import threading
from collections import deque
from collections.abc import Hashable, Iterator
from concurrent.futures import Future
from contextlib import contextmanager
from dataclasses import dataclass, field

from app.errors import Code, ServiceError


@dataclass(eq=False)
class _Claim:
    amount: int
    granted: Future[None] = field(default_factory=Future)


@dataclass
class _Client:
    held: int = 0
    waiting: deque[_Claim] = field(default_factory=deque)


class FairLimiter:
    """Hands out `total` units, such as threads, and at most `per_client` of them to one client.

    A free unit goes to the waiting client who holds the fewest, and equals take turns. So one
    client's backlog delays another only by the work that has already begun. It can be used from
    any thread and from the event loop.
    """

    def __init__(self, total: float = math.inf, per_client: float = math.inf) -> None:
        self._total, self._per_client = total, per_client
        self._held = 0
        self._clients: dict[Hashable, _Client] = {}
        """The clients who hold or wait for something, in the order of their turns."""
        self._lock = threading.Lock()

    @contextmanager
    def wait_in_line(self, client: Hashable, amount: int = 1) -> Iterator[Future[None]]:
        """Gives a future that is done once the units are the client's, until the block ends.

        Leaving the block earlier gives up the place in line. An amount larger than the total is
        granted when nothing else is held.
        """
        claim = _Claim(amount)
        claim.granted.set_running_or_notify_cancel()  # so that a waiter cannot cancel it
        with self._lock:
            self._clients.setdefault(client, _Client()).waiting.append(claim)
            self._grant_next()
        try:
            yield claim.granted
        finally:
            with self._lock:
                if not claim.granted.done():
                    self._clients[client].waiting.remove(claim)
                self._give_back(client, amount if claim.granted.done() else 0)

    @contextmanager
    def take_or_refuse(self, client: Hashable, detail: str, retry_after: int = 1) -> Iterator[None]:
        """Holds one unit for the block, or raises `overloaded` at once with that `detail`.

        When all units are taken, a client who holds less than an equal share still gets one.
        """
        with self._lock:
            held = self._clients[client].held if client in self._clients else 0
            equal_share = self._total / (len(self._clients) + (client not in self._clients))
            if held >= self._per_client or (self._held >= self._total and held >= equal_share):
                raise ServiceError(Code.OVERLOADED, detail, retry_after=retry_after)
            self._clients.setdefault(client, _Client()).held += 1
            self._held += 1
        try:
            yield
        finally:
            with self._lock:
                self._give_back(client, 1)

    def _give_back(self, name: Hashable, amount: int) -> None:
        client = self._clients.pop(name)
        client.held -= amount
        self._held -= amount
        if client.held or client.waiting:
            self._clients[name] = client  # at the back of the line
        self._grant_next()

    def _grant_next(self) -> None:
        while due := [c for c in self._clients.values() if c.waiting and c.held < self._per_client]:
            client = min(due, key=lambda one: one.held)
            if self._held and self._held + client.waiting[0].amount > self._total:
                return
            claim = client.waiting.popleft()
            client.held += claim.amount
            self._held += claim.amount
            claim.granted.set_result(None)
