"""Audit entries for reads. A change writes its own entry, in its own transaction."""

import threading
from collections import deque

from app.gallery.database import Database
from app.gallery.queries import audit
from app.gallery.records import Event

MOST_WAITING = 100_000


class AuditBuffer:
    """Holds entries until the next `flush`, so that a match need not wait for a disk."""

    def __init__(self, database: Database) -> None:
        self._database = database
        self._waiting: deque[Event] = deque(maxlen=MOST_WAITING)
        self._flushing = threading.Lock()

    def note(self, event: Event) -> None:
        self._waiting.append(event)

    def flush(self) -> None:
        with self._flushing:
            events = [self._waiting.popleft() for _ in range(len(self._waiting))]
            if not events:
                return
            try:
                with self._database.write() as connection:
                    audit.add(connection, *events)
            except Exception:
                self._waiting.extendleft(reversed(events))
                raise
