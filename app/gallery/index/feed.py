"""What an index reads from the database: a collection's keys, and its changes since a revision."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from sqlalchemy import Connection, and_, select

from app.gallery.tables import changes, collections, templates
from app.gallery.templates import KEY_TYPE
from core.arrays import Floats

BATCH = 4096


@dataclass(frozen=True)
class Change:
    """`key` is None for a face that is gone."""

    face_number: int
    key: Floats | None


def revision_of(connection: Connection, collection_id: int) -> int:
    query = select(collections.c.revision).where(collections.c.id == collection_id)
    return connection.scalar(query) or 0


def all_keys(
    connection: Connection, collection_id: int, model_id: str
) -> Iterator[tuple[list[int], Floats]]:
    """Batches of face numbers and their keys.

    They may be newer than a revision read before, so replaying a change must do no harm.
    """
    query = (
        select(templates.c.face_number, templates.c.key)
        .where(templates.c.model_id == model_id, templates.c.collection_id == collection_id)
        .order_by(templates.c.face_number)
        .limit(BATCH)
    )
    last = 0
    while rows := connection.execute(query.where(templates.c.face_number > last)).all():
        keys = np.frombuffer(b"".join(row.key for row in rows), KEY_TYPE)
        yield [row.face_number for row in rows], keys.reshape(len(rows), -1)
        last = rows[-1].face_number


def changes_between(
    connection: Connection, collection_id: int, model_id: str, after: int, until: int
) -> list[Change] | None:
    """The changes in order, or None where the log has a gap and the index must load afresh."""
    its_key = and_(
        templates.c.face_number == changes.c.face_number, templates.c.model_id == model_id
    )
    rows = connection.execute(
        select(changes.c.face_number, templates.c.key)
        .outerjoin_from(changes, templates, its_key)
        .where(changes.c.collection_id == collection_id)
        .where(changes.c.revision > after, changes.c.revision <= until)
        .order_by(changes.c.revision)
    ).all()
    if len(rows) != until - after:
        return None
    return [Change(n, None if key is None else np.frombuffer(key, KEY_TYPE)) for n, key in rows]
