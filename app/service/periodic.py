"""The one runner of background work."""

import threading
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager

from app.errors import ServiceError
from app.logs import log
from app.service.abandonment import AbandonedError, abandoned

Job = Callable[[], object]


@contextmanager
def periodically(jobs: Mapping[Job, float]) -> Iterator[None]:
    """Runs each job at once, and again so many seconds after each run, until the block ends.

    Each job has a thread of its own, so a slow one delays no other. A long job should call
    `stop_if_abandoned` between its steps, because the end of the block waits for it.
    """
    stop = threading.Event()

    def repeat(job: Job, seconds: float) -> None:
        abandoned.set(stop)
        while not stop.is_set():
            try:
                job()
            except (ServiceError, AbandonedError):
                pass  # an outage is logged where it is met, and the next run tries again
            except Exception:
                log.exception("Background work failed.")
            stop.wait(seconds)

    threads = [threading.Thread(target=repeat, args=job, daemon=True) for job in jobs.items()]
    for thread in threads:
        thread.start()
    try:
        yield
    finally:
        stop.set()
        for thread in threads:
            thread.join()
