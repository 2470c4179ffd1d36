"""Threads for blocking work. The event loop only moves bytes, so it answers under any load."""

import asyncio
import itertools
import threading
from collections import Counter, deque
from collections.abc import Callable, Hashable
from concurrent.futures import Future, ThreadPoolExecutor
from typing import Any, TypeVar

from app.errors import Code, ServiceError

T = TypeVar("T")


class Pool:
    """First come, first served, for short questions to the database."""

    def __init__(self, name: str, size: int) -> None:
        self._threads = ThreadPoolExecutor(size, name)

    async def run_within(self, seconds: float, work: Callable[..., T], *args: object) -> T:
        """A database that hangs gets a 503 as one that is down does, and no backlog builds up."""
        try:
            async with asyncio.timeout(seconds):
                return await asyncio.get_running_loop().run_in_executor(self._threads, work, *args)
        except TimeoutError:
            detail = "The database is slow to answer, or a model is loading. Try again shortly."
            raise ServiceError(Code.DATABASE_UNAVAILABLE, detail, retry_after=2) from None

    def close(self) -> None:
        self._threads.shutdown(cancel_futures=True)


class FairPool:
    """A free thread serves the client with the fewest jobs running, and clients take turns.

    So one client's backlog delays another's job by no more than the jobs that have begun.
    """

    def __init__(self, name: str, size: int) -> None:
        self._threads = ThreadPoolExecutor(size, name)
        self._lock = threading.Lock()
        self._waiting: dict[Hashable, deque[tuple[Future[Any], Callable[[], Any]]]] = {}
        self._running: Counter[Hashable] = Counter()
        self._last_turn: Counter[Hashable] = Counter()
        self._turns = itertools.count(1)

    def submit(self, client: Hashable, job: Callable[[], T]) -> Future[T]:
        future: Future[T] = Future()
        with self._lock:
            self._waiting.setdefault(client, deque()).append((future, job))
        future.add_done_callback(lambda _: self._withdraw(client, future))
        self._threads.submit(self._run_next)
        return future

    def _withdraw(self, client: Hashable, future: Future[Any]) -> None:
        """A cancelled job leaves the line at once, and with it the photo that it holds."""
        if future.cancelled():
            with self._lock:
                line = self._waiting.pop(client, ())
                if rest := deque(entry for entry in line if entry[0] is not future):
                    self._waiting[client] = rest

    def _run_next(self) -> None:
        with self._lock:
            if not self._waiting:
                return
            client = min(self._waiting, key=lambda one: (self._running[one], self._last_turn[one]))
            future, job = self._waiting[client].popleft()
            if not self._waiting[client]:
                del self._waiting[client]
            self._running[client] += 1
            self._last_turn[client] = next(self._turns)
        try:
            if future.set_running_or_notify_cancel():
                future.set_result(job())
        except BaseException as error:
            future.set_exception(error)
        finally:
            del future, job  # or the error's traceback would hold the photo in a cycle
            with self._lock:
                self._running[client] -= 1

    def close(self) -> None:
        self._threads.shutdown(cancel_futures=True)


class Pools:
    """A pool for each kind of work, so that writers who wait for an import hold up no match."""

    def __init__(self, threads: int, photo_processes: int) -> None:
        # A photo process takes the next photo while a thread still decides on its last.
        self.matching = FairPool("match", threads + photo_processes)
        self.enrolling = FairPool("enrol", threads + max(photo_processes, 1))
        self.key_checks = Pool("key", 4)
        self.key_usage = Pool("usage", 4)
        self.events = Pool("events", 2)
        self.health = Pool("health", 1)

    def close(self) -> None:
        for pool in vars(self).values():
            pool.close()
