"""Queries on the audit trail."""

from collections.abc import Sequence
from datetime import datetime

from sqlalchemy import Connection, delete, insert, select

from app.gallery.queries import columns_of, page_of
from app.gallery.records import Event, Page
from app.gallery.tables import audit


def add(connection: Connection, *events: Event) -> None:
    connection.execute(insert(audit), [vars(event) for event in events])


def page(
    connection: Connection,
    *,
    collections: Sequence[str] | None,
    subject_id: str | None = None,
    key_id: str | None = None,
    limit: int,
    cursor: int | None = None,
) -> Page[Event]:
    query = select(*columns_of(Event, audit))
    if collections is not None:
        query = query.where(audit.c.collection.in_(collections))
    if subject_id is not None:
        query = query.where(audit.c.subject_id == subject_id)
    if key_id is not None:
        query = query.where(audit.c.key_id == key_id)
    return page_of(
        connection, query, Event, audit.c.number, limit=limit, cursor=cursor, newest_first=True
    )


def forget(connection: Connection, before: datetime) -> None:
    connection.execute(delete(audit).where(audit.c.at < before))
