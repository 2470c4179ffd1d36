"""The one way by which sightings, visits and the audit entries of reads reach the database.

A call waits until its record is committed. Calls that come while a commit is under way share the
next one, so the disk limits the number of commits and not the number of calls. While the database
takes no writes, records go to the spool, and `replay` stores them once it does again.
"""

import threading
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from datetime import timedelta
from functools import partial
from pathlib import Path

from sqlalchemy import Connection

from app.errors import RecordsLostError
from app.gallery.database import Database, commit_check
from app.gallery.files.spool import Spool
from app.gallery.queries import audit, collections, sightings, subjects
from app.gallery.records import CallRecord, Event, NewSighting, Subject
from app.logs import log
from app.service.abandonment import stop_if_abandoned
from app.service.models.engines import Engines
from app.service.models.switching import require_active
from app.service.presence import visit_grouping
from app.service.presence.visit_grouping import DescribedVisit
from app.settings import Settings

WAIT_SECONDS = 1
"""How long a call waits for another writer, such as an import, before its record is spooled."""


@dataclass
class _Group:
    """The calls that share one commit."""

    record: CallRecord = field(default_factory=lambda: CallRecord([]))
    visits: list[DescribedVisit] = field(default_factory=list)
    stored: bool = False
    done: threading.Event = field(default_factory=threading.Event)


class RecordWriter:
    def __init__(self, database: Database, engines: Engines, settings: Settings) -> None:
        self._database, self._engines = database, engines
        self._gap = timedelta(seconds=settings.sighting_gap_seconds)
        self._spool = Spool(settings.data_dir)
        self._gathering: _Group | None = None
        self._joining, self._committing = threading.Lock(), threading.Lock()
        self._is_refused = False
        """While this is set, records go straight to the spool, so that no call waits in vain."""
        self._failed: set[Path] = set()

    def write(self, record: CallRecord) -> bool:
        """True once the record is committed, or False once it is in the spool."""
        if check := commit_check.get(None):  # a key that was revoked meanwhile records nothing
            with self._database.read() as connection:
                check(connection)
        if self._is_refused:
            self._spool.add(record)
            return False
        visits = self._described_visits(record)
        with self._joining:
            is_first = self._gathering is None
            group = self._gathering = self._gathering or _Group()
            group.record.events.extend(record.events)
            group.record.sightings.extend(record.sightings)
            group.record.visits.extend(record.visits)
            group.visits.extend(visits)
        if is_first:
            self._commit(group)
        group.done.wait()
        return group.stored

    def audit(self, *events: Event) -> None:
        """Records that something was read. A change writes its entry in its own transaction."""
        if events:
            self.write(CallRecord(list(events)))

    def replay(self) -> None:
        """Stores what is in the spool. An entry is removed only after its commit."""
        self._spool.save_unsaved()
        # An entry that has failed goes last, so that it holds up no other.
        for path in sorted(self._spool.entries(), key=self._failed.__contains__):
            stop_if_abandoned()
            if record := self._spool.read(path):
                try:
                    store = partial(self._store_once, record, self._described_visits(record))
                    if not self._database.write_unless_busy(store, WAIT_SECONDS):
                        return
                except Exception:
                    self._failed.add(path)
                    raise
                self._spool.remove(path)
                self._note_refusal(False)
        self._note_refusal(False)

    def close(self) -> None:
        """Raises if any record is neither in the database nor in a file."""
        if self._spool.at_risk:
            with suppress(Exception):
                self.replay()
        self.require_saved()

    def require_saved(self) -> None:
        """Like `close`, but never waits for the database."""
        self._spool.save_unsaved()
        if self._spool.at_risk:
            raise RecordsLostError(
                "Sightings or audit entries were lost: neither the database nor the data folder "
                "could be written. Free some disk space before the next start."
            )

    def _commit(self, group: _Group) -> None:
        try:
            with self._committing:
                with self._joining:
                    self._gathering = None
                group.stored = not self._is_refused and self._try_to_store(group)
            if not group.stored:
                self._spool.add(group.record)
        finally:
            group.done.set()

    def _try_to_store(self, group: _Group) -> bool:
        store = partial(self._store, group.record, group.visits)
        try:
            stored = bool(self._database.write_unless_busy(store, WAIT_SECONDS))
        except Exception:
            log.exception("A record could not be stored, and is kept in the spool.")
            return False
        self._note_refusal(not stored)
        return stored

    def _note_refusal(self, is_refused: bool) -> None:
        if is_refused and not self._is_refused:
            log.warning("The database takes no writes. Records are kept in the spool meanwhile.")
        elif self._is_refused and not is_refused:
            log.info("The database takes writes again.")
        self._is_refused = is_refused

    def _described_visits(self, record: CallRecord) -> list[DescribedVisit]:
        """Makes the visits' templates. That is slow, so it is done before the transaction."""
        if not record.visits:
            return []
        with self._database.read() as connection:
            model = require_active(connection)
        return visit_grouping.describe(self._engines.get(model), record.visits)

    def _store_once(
        self, record: CallRecord, visits: Sequence[DescribedVisit], connection: Connection
    ) -> bool:
        """A crash or another process may have stored a spooled record without removing it."""
        collections.lock_all(connection)
        return audit.contains(connection, record.events[0]) or self._store(
            record, visits, connection
        )

    def _store(
        self, record: CallRecord, visits: Sequence[DescribedVisit], connection: Connection
    ) -> bool:
        """Leaves out the sightings and visits whose collection has been deleted since the call."""
        names = {one.collection for one in record.sightings} | {
            one.collection for one in record.visits
        }
        # Always locking in the same order keeps two processes from waiting for each other.
        found = (collections.find(connection, name, lock=True) for name in sorted(names))
        locked = {collection.id: collection for collection in found if collection}
        for sighting in record.sightings:
            if sighting.collection_id in locked:
                _store_sighting(connection, sighting, self._gap)
        for described in visits:
            if collection := locked.get(described.visit.collection_id):
                visit_grouping.store(connection, collection, described, self._gap)
        audit.add(connection, *record.events)
        return True


def _store_sighting(connection: Connection, new: NewSighting, gap: timedelta) -> None:
    subject = _subject_now(connection, new.subject_id)
    if new.subject_id and subject is None:  # erased since the call
        return
    row = (new.collection_id, subject.number if subject else None, new.seen, new.score)
    if not (new.may_repeat and sightings.extend(connection, *row, gap)):
        sightings.add(connection, *row)


def _subject_now(connection: Connection, subject_id: str | None) -> Subject | None:
    """The subject, or the one that it has been merged into."""
    while subject_id:
        if subject := subjects.find(connection, subject_id):
            return subject
        subject_id = audit.merged_into(connection, subject_id)
    return None
