"""Stopping work whose answer nobody waits for any more."""

import threading
from contextvars import ContextVar

abandoned: ContextVar[threading.Event] = ContextVar("abandoned")
"""Whoever starts some work puts an event here, and sets that event to stop the work."""


class AbandonedError(Exception):
    """The client has gone, or the process is stopping."""


def stop_if_abandoned() -> None:
    """Call it between the steps of long work."""
    if (event := abandoned.get(None)) and event.is_set():
        raise AbandonedError
