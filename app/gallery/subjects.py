"""Queries on subjects. An expired subject is found by none of them, even before it is erased."""

import zlib
from datetime import datetime
from typing import Any

from sqlalchemy import Connection, bindparam, delete, insert, or_, select, update

from app.gallery import collections
from app.gallery.database import note_erasure
from app.gallery.queries import columns_of, page_of
from app.gallery.records import Page, Subject, is_id, new_id, now
from app.gallery.tables import Moment, subjects
from app.gallery.tables import collections as collections_table

UNEXPIRED = or_(
    subjects.c.expires_at.is_(None),
    subjects.c.expires_at > bindparam("now", callable_=now, type_=Moment),
)
_ALL = select(*columns_of(Subject, subjects, collection=collections_table.c.name)).join_from(
    subjects, collections_table
)
_LIVE = _ALL.where(UNEXPIRED)
_BY_NAME = _LIVE.where(
    subjects.c.collection_id == bindparam("collection_id"),
    subjects.c.name_bucket == bindparam("name_bucket"),
    subjects.c.folded_name == bindparam("folded_name"),
)
_BY_ID = _ALL.where(subjects.c.id == bindparam("id"))
_LIVE_BY_ID = _BY_ID.where(UNEXPIRED)
_BY_NUMBER = _ALL.where(subjects.c.number == bindparam("number"))
_ADD = insert(subjects).returning(subjects.c.number)
_COUNT_FACES = (
    update(subjects)
    .where(subjects.c.number == bindparam("subject"))
    .values(face_count=subjects.c.face_count + bindparam("added"))
)


def name_columns(name: str) -> dict[str, Any]:
    folded = name.casefold()
    bucket = zlib.crc32(folded.encode()) & 0xFFFF
    return {"name": name, "folded_name": folded, "name_bucket": bucket}


def find(connection: Connection, subject_id: str, *, expired_too: bool = False) -> Subject | None:
    query = _BY_ID if expired_too else _LIVE_BY_ID
    row = connection.execute(query, {"id": subject_id}).first() if is_id(subject_id) else None
    return Subject(*row) if row else None


def find_by_name(
    connection: Connection, collection_id: int, name: str, *, any_case: bool = False
) -> Subject | None:
    """The subject of that very name or, failing that and with `any_case`, the oldest like it."""
    rows = connection.execute(_BY_NAME, {"collection_id": collection_id, **name_columns(name)})
    alike = [Subject(*row) for row in rows]
    allowed = (subject for subject in alike if any_case or subject.name == name)
    return min(allowed, key=lambda subject: (subject.name != name, subject.number), default=None)


def page(
    connection: Connection,
    collection_id: int,
    *,
    containing: str | None = None,
    limit: int,
    cursor: int | None = None,
    newest_first: bool = False,
) -> Page[Subject]:
    query = _LIVE.where(subjects.c.collection_id == collection_id)
    if containing:
        query = query.where(subjects.c.folded_name.contains(containing.casefold(), autoescape=True))
    return page_of(
        connection,
        query,
        Subject,
        subjects.c.number,
        limit=limit,
        cursor=cursor,
        newest_first=newest_first,
    )


def expired(connection: Connection, limit: int) -> list[Subject]:
    query = _ALL.where(subjects.c.expires_at <= now()).order_by(subjects.c.expires_at)
    return [Subject(*row) for row in connection.execute(query.limit(limit))]


def add(
    connection: Connection,
    collection_id: int,
    name: str,
    metadata: dict[str, Any],
    expires_at: datetime | None = None,
    **restored: Any,
) -> Subject:
    """The caller holds the collection's lock, and has seen that the name is free."""
    values = {"id": new_id(), "created_at": now(), "updated_at": now()} | restored
    values |= {"collection_id": collection_id, "metadata": metadata, "expires_at": expires_at}
    number = connection.execute(_ADD, values | name_columns(name)).scalar_one()
    collections.count(connection, collection_id, subjects=1)
    return _numbered(connection, number)


def change(connection: Connection, subject: Subject, **values: Any) -> Subject:
    """Set any of `name`, `metadata` and `expires_at`. The old values are erased."""
    if "name" in values:
        values |= name_columns(values["name"])
    this = subjects.c.number == subject.number
    connection.execute(update(subjects).where(this).values(updated_at=now(), **values))
    collections.note_owner_change(connection, subject.collection_id)
    note_erasure(connection)
    return _numbered(connection, subject.number)


def count_faces(connection: Connection, subject_number: int, added: int) -> None:
    connection.execute(_COUNT_FACES, {"subject": subject_number, "added": added})


def remove(connection: Connection, subject: Subject) -> None:
    """Erase a subject whose faces are gone already."""
    connection.execute(delete(subjects).where(subjects.c.number == subject.number))
    collections.count(connection, subject.collection_id, subjects=-1)
    note_erasure(connection)


def _numbered(connection: Connection, number: int) -> Subject:
    return Subject(*connection.execute(_BY_NUMBER, {"number": number}).one())
