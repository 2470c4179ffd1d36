"""Sightings on their way to the database, so that a match never waits for a writer."""

import os
import threading
import time
from collections import deque
from contextlib import suppress
from dataclasses import dataclass
from datetime import timedelta
from functools import partial

from pydantic import TypeAdapter
from sqlalchemy import Connection

from app.gallery.database import Database
from app.gallery.queries import audit, collections, sightings, subjects
from app.gallery.queries.sightings import Seen
from app.gallery.records import Subject, new_id
from app.logs import fields, log
from app.settings import Settings

MOST_WAITING = 100_000
BATCH = 200
PAUSE_SECONDS = 0.05


@dataclass(frozen=True)
class Decision:
    collection: str
    collection_id: int
    seen: Seen
    subject_id: str | None
    score: float | None
    may_repeat: bool
    """Whether it is joined to a sighting just before or after it."""


_SAVED = TypeAdapter(list[Decision])


class SightingBuffer:
    def __init__(self, database: Database, settings: Settings) -> None:
        self._database = database
        self._folder = settings.data_dir
        self._gap = timedelta(seconds=settings.sighting_gap_seconds)
        self._flushing = threading.Lock()
        # One line for each collection. A decision leaves its line only once it is stored.
        self._lines: dict[int, deque[Decision]] = {}

    def note(self, decision: Decision) -> None:
        line = self._lines.setdefault(decision.collection_id, deque())
        if len(line) < MOST_WAITING:
            line.append(decision)
        else:
            log.error("A sighting was dropped: the database has taken none for too long.")

    def flush(self, seconds: float = 1) -> None:
        """Stores what has been noted, unless other writers are in the way for about that long."""
        deadline = time.monotonic() + seconds
        if not self._flushing.acquire(timeout=seconds):
            return
        try:
            while not self._store_waiting() and time.monotonic() < deadline:
                time.sleep(PAUSE_SECONDS)
        finally:
            self._flushing.release()

    def save_unstored(self) -> None:
        """As the process ends: what the database has not taken goes to a file for the next one."""
        lines, self._lines = self._lines, {}
        left = [decision for line in list(lines.values()) for decision in line.copy()]
        if left:
            path = self._folder / f"sightings-{new_id()}.partial"
            with path.open("wb") as file:
                file.write(_SAVED.dump_json(left))
                file.flush()
                os.fsync(file.fileno())
            path.replace(path.with_suffix(".json"))
            log.warning("sightings saved until the next start", extra=fields(count=len(left)))

    def load_unstored(self) -> None:
        for path in self._folder.glob("sightings-*.json"):
            with suppress(FileNotFoundError):  # another worker has taken it
                saved = _SAVED.validate_json(path.read_bytes())
                path.unlink()
                for decision in saved:
                    self.note(decision)

    def _store_waiting(self) -> bool:
        """A collection whose lock is taken holds up no other."""
        stored_all = True
        for line in list(self._lines.values()):
            while batch := [line[index] for index in range(min(len(line), BATCH))]:
                if not self._database.write_unless_busy(partial(self._store, batch)):
                    stored_all = False
                    break
                for _ in batch:
                    line.popleft()
        return stored_all

    def _store(self, batch: list[Decision], connection: Connection) -> bool:
        """Leaves out those whose collection or subject has been erased since."""
        collection = collections.find(connection, batch[0].collection, lock=True)
        if collection is None or collection.id != batch[0].collection_id:
            return True
        for decision in batch:
            subject = _subject_now(connection, decision.subject_id)
            if subject is None and decision.subject_id:
                continue
            row = (
                collection.id,
                subject.number if subject else None,
                decision.seen,
                decision.score,
            )
            if not (decision.may_repeat and sightings.extend(connection, *row, self._gap)):
                sightings.add(connection, *row)
        return True


def _subject_now(connection: Connection, subject_id: str | None) -> Subject | None:
    """The subject, or the one that it has been merged into."""
    while subject_id:
        if subject := subjects.find(connection, subject_id):
            return subject
        subject_id = audit.merged_into(connection, subject_id)
    return None
