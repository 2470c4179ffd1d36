"""Passes a collection's events to a target in order, each at least once."""

import hashlib
import json
import os
import time
from collections.abc import Generator, Iterator
from contextlib import contextmanager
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
"""The service says something every ten seconds, so after this long the connection is dead."""
LONGEST_PAUSE_SECONDS = 30


class DeliveryError(Exception):
    """The target did not take an event, but may later."""


class Target(Protocol):
    name: str
    """For messages. It holds no password or token."""
    address: str
    """What tells it from other targets."""

    def deliver(self, event: Json) -> None:
        """Returns once the target has the event."""


class SavedText:
    """A short text in a file that only its owner reads, and that is whole after a power cut."""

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
        """Two processes with one position would make each other skip events."""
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


def forward(connection: Connection, target: Target, position: SavedText) -> None:
    """Ends only by raising. The position is saved after a delivery, so a restart loses nothing."""

    def report(state: RetryCallState) -> None:
        reason = state.outcome.exception() if state.outcome else None
        note(f"{target.name}: {reason}. Trying again in {state.upcoming_sleep:.0f} s.")

    retrying = Retrying(
        retry=retry_if_exception_type(DeliveryError),
        wait=wait_exponential(max=LONGEST_PAUSE_SECONDS),
        before_sleep=report,
    )
    saved = position.read()
    start = "from now on" if saved is None else f"after event {saved}"
    events = _events(connection, saved)
    position.write(saved := next(events).id)
    note(f"Forwarding to {target.name}, {start}.")

    def deliver_next() -> None:
        nonlocal events, saved
        for event in events:
            try:
                if event.data:
                    target.deliver(event.json())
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
        retrying(deliver_next)


def _events(connection: Connection, last_id: str | None) -> Generator[ServerSentEvent, None, None]:
    """One stream after another. An event with no data only says where the stream stands."""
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
