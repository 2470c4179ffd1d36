"""Background work that every serving process does. All of it is safe to do twice."""

import itertools
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from datetime import timedelta

from app.errors import ServiceError
from app.gallery import audit, faces, models
from app.gallery.records import now
from app.logs import log
from app.service.context import Service
from app.service.models import active_model, purge_retired
from app.service.review import keep_current
from app.service.subjects import erase_expired

HISTORY = timedelta(days=1)
"""How long idempotency keys and the log of changes are kept."""
REVIEW_PERIOD = 5


def follow(service: Service) -> None:
    """Take up what other replicas have done, before a request has to."""
    service.engines.get(active_model(service))
    with service.database.read() as connection:
        service.refresh_index(connection)


def forget(service: Service) -> None:
    with service.database.write() as connection:
        audit.forget(connection, now() - timedelta(days=service.settings.audit_days))
        faces.forget_history(connection, now() - HISTORY)
        in_use = [models.find(connection, "active"), models.find(connection, "next")]
    service.engines.keep_only({model.digest for model in in_use if model})


def _flush(service: Service) -> None:
    service.audit_buffer.flush()
    service.database.finish_erasure()


_PERIODS = {_flush: 1, erase_expired: 1, follow: 1, purge_retired: 5, forget: 60}


@contextmanager
def upkeep(service: Service) -> Iterator[None]:
    """Loads the model and the index, then keeps house until the block ends."""
    follow(service)
    stop = threading.Event()

    def keep_house() -> None:
        for second in itertools.count():
            for task, period in _PERIODS.items():
                if second % period == 0:
                    _attempt(task, service)
            if stop.wait(1):
                return

    def check_subjects(service: Service) -> None:
        for _ in keep_current(service):
            if stop.is_set():
                return

    def keep_reviews() -> None:
        """In a thread of its own, since a large collection takes minutes."""
        while not stop.wait(REVIEW_PERIOD):
            _attempt(check_subjects, service)

    threads = [
        threading.Thread(target=work, name=work.__name__, daemon=True)
        for work in (keep_house, keep_reviews)
    ]
    for thread in threads:
        thread.start()
    try:
        yield
    finally:
        stop.set()
        for thread in threads:
            thread.join()
        _attempt(_flush, service)


def _attempt(task: Callable[[Service], None], service: Service) -> None:
    try:
        task(service)
    except ServiceError:
        pass  # an outage: it was logged where it was met, and the next round tries again
    except Exception:
        log.exception("upkeep failed")
