"""Stopping work whose answer nobody waits for any more."""

import threading
from contextvars import ContextVar

abandoned: ContextVar[threading.Event] = ContextVar("abandoned")
"""Whoever starts the work may set this in its context, and the event to stop it."""


class AbandonedError(Exception):
    """The client has gone, or the process is stopping."""


def is_abandoned() -> bool:
    event = abandoned.get(None)
    return event is not None and event.is_set()


def stop_if_abandoned() -> None:
    """Call it between the steps of long work."""
    if is_abandoned():
        raise AbandonedError
