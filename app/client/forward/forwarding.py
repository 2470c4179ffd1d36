"""Passes a collection's events to a target, each at least once, and in order unless refused."""

import hashlib
import json
import os
import time
from collections import Counter, deque
from collections.abc import Generator, Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from typing import Protocol

import httpx
from filelock import FileLock, Timeout
from httpx_sse import EventSource, ServerSentEvent, SSEError
from tenacity import RetryCallState, Retrying, retry_if_exception_type, wait_exponential

from app.client.connection import Connection, Json
from app.client.terminal import note
from core.errors import KedfaceError

SILENCE_SECONDS = 30
"""The service sends a keep-alive every ten seconds, so this much silence means a dead link."""
LONGEST_PAUSE_SECONDS = 30
TRIES_IN_TURN = 3
"""An event that is refused this often is set aside, so that later ones can pass."""
ASIDE_PAUSE_SECONDS = 10, 600
"""The first and the longest pause between tries at the events that are set aside."""
ASIDE_SECONDS = 3 * 24 * 3600
"""A refused event is dropped after this long, if the target has accepted a later one."""


class DeliveryError(Exception):
    """The target did not take an event, but may later."""


class EventRefusedError(DeliveryError):
    """The target refused this event in particular, and may still accept others."""


class Target(Protocol):
    name: str
    """The target's name in messages. It holds no password or token."""
    address: str
    """Identifies the target, so that each has its own saved position."""

    def deliver(self, event: Json) -> None:
        """Returns once the target has the event."""


class SavedText:
    """A short text in a file that only its owner can read. Writes are atomic and durable."""

    def __init__(self, folder: Path, kind: str, *about: str) -> None:
        digest = hashlib.sha256(json.dumps(about).encode()).hexdigest()[:16]
        self.path = folder / f"{kind}-{digest}"

    def read(self) -> str | None:
        return self.path.read_text() if self.path.exists() else None

    def write(self, text: str) -> None:
        partial = self.path.with_suffix(".partial")
        with self._in_folder():
            with partial.open("w") as file:
                partial.chmod(0o600)
                file.write(text)
                file.flush()
                os.fsync(file.fileno())
            partial.replace(self.path)

    @contextmanager
    def held(self, target: str) -> Iterator[None]:
        """Locks the file, because two processes that share a position would skip events."""
        lock = FileLock(self.path.with_suffix(".lock"), mode=0o600)
        with self._in_folder():
            try:
                lock.acquire(blocking=False)
            except Timeout:
                raise KedfaceError(
                    f"Another `kedface forward` delivers to {target}. Stop it, or give this one "
                    "its own --state."
                ) from None
        try:
            yield
        finally:
            lock.release()

    @contextmanager
    def _in_folder(self) -> Iterator[None]:
        try:
            self.path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
            yield
        except OSError as error:
            raise KedfaceError(
                f"Cannot write {self.path}: {error.strerror}. Choose another folder with --state."
            ) from None


class _SetAside:
    """The events that a target has refused. Only their ids are kept, with the time of refusal."""

    def __init__(self, connection: Connection, target: Target, saved: SavedText) -> None:
        self._connection, self._target, self._saved = connection, target, saved
        self._since: dict[int, float] = dict(json.loads(saved.read() or "[]"))
        self._pause, self._due = ASIDE_PAUSE_SECONDS[0], 0.0
        self.latest_taken = 0

    def add(self, number: int) -> None:
        if not self._since:
            self._pause = ASIDE_PAUSE_SECONDS[0]
            self._due = time.monotonic() + self._pause
        self._since.setdefault(number, time.time())
        self._save()

    def retry_if_due(self) -> None:
        if self._since and time.monotonic() >= self._due:
            self._retry(sorted(self._since), in_order=False)
            self._pause = min(2 * self._pause, ASIDE_PAUSE_SECONDS[1])
            self._due = time.monotonic() + self._pause

    def retry_unpassed(self) -> None:
        """Retries, in order, the refused events that no later event has overtaken.

        Until the target accepts a later event, it may be refusing everything, as in an outage.
        """
        if unpassed := sorted(number for number in self._since if number > self.latest_taken):
            self._retry(unpassed, in_order=True)

    def _retry(self, numbers: list[int], in_order: bool) -> None:
        """Delivers these events again. With `in_order`, it stops at the first refusal."""
        waiting = deque(numbers)
        with closing(_events(self._connection, str(waiting[0] - 1))) as events:
            next(events)
            while waiting and (event := next(events)).data:
                while waiting and waiting[0] <= int(event.id):
                    number = waiting.popleft()
                    is_erased = number < int(event.id)
                    if is_erased or self._is_settled(number, event.json()):
                        del self._since[number]
                    elif in_order:
                        waiting.clear()
        self._save()

    def _is_settled(self, number: int, event: Json) -> bool:
        """Delivers the event again, and returns whether it was accepted or given up."""
        try:
            self._target.deliver(event)
        except EventRefusedError as error:
            if number > self.latest_taken or time.time() - self._since[number] < ASIDE_SECONDS:
                return False
            note(f"{self._target.name}: {error}. Event {number} is given up.")
        return True

    def _save(self) -> None:
        self._saved.write(json.dumps(list(self._since.items())))


def forward(
    connection: Connection, target: Target, position: SavedText, refused: SavedText
) -> None:
    """Delivers events forever. The position is saved after each, so a restart loses none."""

    def report(state: RetryCallState) -> None:
        reason = state.outcome.exception() if state.outcome else None
        note(f"{target.name}: {reason}. Trying again in {state.upcoming_sleep:.0f} s.")

    retrying = Retrying(
        retry=retry_if_exception_type(DeliveryError),
        wait=wait_exponential(max=LONGEST_PAUSE_SECONDS),
        before_sleep=report,
    )
    aside = _SetAside(connection, target, refused)
    saved = position.read()
    start = "from now on" if saved is None else f"after event {saved}"
    events = _events(connection, saved)
    position.write(saved := next(events).id)
    note(f"Forwarding to {target.name}, {start}.")

    def deliver(event: ServerSentEvent, refusals: Counter[str]) -> None:
        try:
            target.deliver(event.json())
            aside.latest_taken = int(event.id)
        except EventRefusedError as error:
            refusals[event.id] += 1
            if refusals[event.id] < TRIES_IN_TURN:
                raise
            aside.add(int(event.id))
            note(f"{target.name}: {error}. Event {event.id} is set aside, to be tried later.")

    def deliver_next(refusals: Counter[str]) -> None:
        nonlocal events, saved
        for event in events:
            try:
                aside.retry_if_due()
                if event.data:
                    aside.retry_unpassed()
                    deliver(event, refusals)
            except DeliveryError:
                # The next try reads anew, so that it sends no name that has been erased meanwhile.
                events.close()
                events = _events(connection, saved)
                raise
            if event.id != saved:
                position.write(saved := event.id)
            if event.data:
                return

    while True:
        retrying(deliver_next, Counter())


def _events(connection: Connection, last_id: str | None) -> Generator[ServerSentEvent, None, None]:
    """Yields events, reconnecting as needed. One with no data marks a start or a keep-alive."""
    reported = False
    while True:
        try:
            headers = {} if last_id is None else {"Last-Event-ID": last_id}
            with connection.stream("events", headers, SILENCE_SECONDS) as response:
                for event in EventSource(response).iter_sse():
                    reported, last_id = False, event.id
                    yield event
        except SSEError:
            raise KedfaceError("The answer is no stream of events. Check KEDFACE_URL.") from None
        except httpx.HTTPError:
            if not reported:
                note("Waiting for kedface.")
            reported = True
        time.sleep(1)
