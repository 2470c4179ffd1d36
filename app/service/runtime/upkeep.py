"""Background work that every serving process does. All of it is safe to do twice."""

import itertools
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from datetime import timedelta

from app.errors import ServiceError
from app.gallery.queries import audit, collections, faces, models, sightings, visits
from app.gallery.records import now
from app.logs import log
from app.service.context import Service
from app.service.models.switching import active_model, purge_retired
from app.service.people.review import keep_current
from app.service.people.subjects import erase_expired
from app.service.presence import visit_grouping
from app.service.presence.sighting_buffer import PAUSE_SECONDS

HISTORY = timedelta(days=1)
"""How long idempotency keys and the log of changes are kept."""
REVIEW_PERIOD = 5
VISIT_PERIOD = 0.2


def follow(service: Service) -> None:
    """Take up what other replicas have done, before a request has to."""
    service.engines.get(active_model(service))
    with service.database.read() as connection:
        service.refresh_index(connection)


def forget(service: Service) -> None:
    kept_since = now() - timedelta(days=service.settings.audit_days)
    with service.database.write() as connection:
        audit.forget(connection, kept_since)
        current = collections.every(connection)
        faces.forget_history(connection, now() - HISTORY)
        in_use = [models.find(connection, "active"), models.find(connection, "next")]
    service.engines.keep_only({model.digest for model in in_use if model})
    for name in (collection.name for collection in current):
        with service.database.write() as connection:
            if collection := collections.find(connection, name, lock=True):
                sightings.forget(connection, collection.id, kept_since)
                visits.apply_retention(connection, collection)


def _flush(service: Service) -> None:
    service.audit_buffer.flush()
    service.database.finish_erasure()


def _store_sightings(service: Service) -> None:
    service.sighting_buffer.flush()


def _tidy_processes(service: Service) -> None:
    service.photos.processes.tidy()


_PERIODS = {
    _flush: 1,
    erase_expired: 1,
    follow: 1,
    _tidy_processes: 1,
    purge_retired: 5,
    forget: 60,
}


@contextmanager
def upkeep(service: Service) -> Iterator[None]:
    """Loads the model and the index, then keeps house until the block ends."""
    follow(service)
    service.sighting_buffer.load_unstored()
    stop = threading.Event()

    def keep_house() -> None:
        for second in itertools.count():
            for task, period in _PERIODS.items():
                if second % period == 0:
                    _attempt(task, service)
            if stop.wait(1):
                return

    def check_subjects(service: Service) -> None:
        for _ in itertools.chain(visit_grouping.follow_model(service), keep_current(service)):
            if stop.is_set():
                return

    def keep_reviews() -> None:
        """In a thread of its own, since a large collection takes minutes."""
        while not stop.wait(REVIEW_PERIOD):
            _attempt(check_subjects, service)

    def store_sightings() -> None:
        while not stop.wait(PAUSE_SECONDS):
            _attempt(_store_sightings, service)

    def store_visits() -> None:
        while not stop.wait(VISIT_PERIOD):
            _attempt(visit_grouping.store_waiting, service)

    threads = [
        threading.Thread(target=work, name=work.__name__, daemon=True)
        for work in (keep_house, keep_reviews, store_sightings, store_visits)
    ]
    for thread in threads:
        thread.start()
    try:
        yield
    finally:
        stop.set()
        # First, since the other threads may wait for a lock until the process is cut off.
        _attempt(_store_sightings, service)
        service.sighting_buffer.save_unstored()
        for thread in threads:
            thread.join()
        _attempt(visit_grouping.store_waiting, service)
        _attempt(_flush, service)


def _attempt(task: Callable[[Service], None], service: Service) -> None:
    try:
        task(service)
    except ServiceError:
        pass  # an outage: it was logged where it was met, and the next round tries again
    except Exception:
        log.exception("upkeep failed")
