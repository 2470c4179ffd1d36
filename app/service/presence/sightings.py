"""Who was seen where: the list, and the feed of new ones."""

from dataclasses import dataclass
from typing import Any

from app.gallery.queries import sightings, subjects
from app.gallery.queries.sightings import Sighting
from app.gallery.records import DEFAULT_COLLECTION, Collection, Page, Role
from app.service.access.callers import Caller, KeyCheck, enter
from app.service.context import Service
from app.service.people.collections import require_same
from app.service.values import clean_source

FEED_BATCH = 500


@dataclass(frozen=True)
class FeedPosition:
    collection: Collection
    number: int
    """The number of the last sighting that the reader has received."""


def list_sightings(
    service: Service,
    caller: Caller,
    *,
    collection: str = DEFAULT_COLLECTION,
    subject_id: str | None = None,
    source: str | None = None,
    limit: int = 100,
    **filters: Any,
) -> Page[Sighting]:
    """Returns a page of sightings, newest first. `filters` are those of `sightings.page`."""
    with service.database.read() as connection:
        within = enter(connection, caller, Role.REPORT, collection)
        subject = subjects.find(connection, subject_id) if subject_id else None
        if subject_id and (subject is None or subject.collection_id != within.id):
            return Page([], None)
        return sightings.page(
            connection,
            within.id,
            subject_number=subject.number if subject else None,
            source=clean_source(source),
            limit=limit,
            **filters,
        )


def open_feed(service: Service, caller: Caller, collection: str, after: int | None) -> FeedPosition:
    """Returns the position after the sighting `after`, or by default after the latest one."""
    with service.database.read() as connection:
        within = enter(connection, caller, Role.REPORT, collection)
        latest = sightings.latest_number(connection, within.id)
    # A reader can be ahead of a database that was restored from a backup, or replaced.
    return FeedPosition(within, latest if after is None else min(after, latest))


def read_feed(service: Service, check: KeyCheck, position: FeedPosition) -> list[Sighting]:
    """Returns the sightings after `position`. Raises if the key or the collection is gone."""
    with service.database.read() as connection:
        within = enter(connection, check.caller, Role.REPORT, position.collection.name)
        require_same(within, position.collection.id)
        found = sightings.after(connection, within.id, position.number, FEED_BATCH)
    check.before_answer(service)
    return found
