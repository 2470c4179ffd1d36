"""How a serving process ends: within a stated time, and never hiding that it lost records."""

import os
import signal
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from queue import Empty, SimpleQueue
from types import FrameType

from app.errors import RecordsLostError
from app.http.state import Shared
from app.logs import log

GRACE_SECONDS = 25
"""How long requests under way may take to finish after a signal to stop."""
EXIT_SECONDS = 28
"""When the process ends after that signal, whatever its threads are waiting for."""
RECORDS_LOST = 74
"""The exit code if the records of answered calls could not be saved. It is `EX_IOERR`."""

_SIGNALS = [known for known in signal.Signals if known.name in ("SIGTERM", "SIGINT", "SIGHUP")]


@contextmanager
def orderly_stop(shared: Shared) -> Iterator[None]:
    """Goes around the life of the application, in a process that serves requests."""
    stop_in_time(shared)
    with _failing_on_loss():
        yield


def stop_in_time(shared: Shared | None = None) -> None:
    """Makes each signal to stop begin uvicorn's graceful stop, whose handler must be in place.

    Python waits for every thread, and a thread may be waiting for a database. So the process is
    ended at a deadline, or at a second Ctrl-C. The workers' parent, which has no `shared`, waits a
    little longer than they do.
    """
    received: SimpleQueue[int] = SimpleQueue()  # the one queue that is safe in a signal handler
    stop_gracefully = signal.getsignal(signal.SIGTERM)

    def note(number: int, frame: FrameType | None) -> None:
        received.put(number)
        if callable(stop_gracefully):
            stop_gracefully(signal.SIGTERM, frame)

    def wait_and_exit() -> None:
        received.get()
        deadline = time.monotonic() + EXIT_SECONDS
        if shared is None:
            time.sleep(EXIT_SECONDS + 1.5)
        else:
            shared.stopping.set()
            with suppress(Empty):
                while received.get(timeout=max(deadline - time.monotonic(), 0)) != signal.SIGINT:
                    pass
            with _failing_on_loss():
                shared.service.records.close(try_database=False)
        log.warning("Stopping now, with work unfinished.")
        os._exit(0)

    for number in _SIGNALS:
        if signal.getsignal(number) != signal.SIG_IGN:  # as SIGHUP is under nohup
            signal.signal(number, note)
    threading.Thread(target=wait_and_exit, name="exit", daemon=True).start()


@contextmanager
def _failing_on_loss() -> Iterator[None]:
    """Ends the process itself, because uvicorn gives no exit code for a failed shutdown."""
    try:
        yield
    except RecordsLostError as error:
        log.error(str(error))
        os._exit(RECORDS_LOST)
