"""What an index reads: a collection's search vectors, and its changes since a revision."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np
from sqlalchemy import Connection, and_, bindparam, select

from app.gallery.queries.templates import search_vectors
from app.gallery.tables import changes, collections, templates
from core.arrays import Floats, Ints

BATCH = 4096

_OF_MODEL = templates.c.model_id == bindparam("model_id")
_VECTORS = (
    select(templates.c.face_number, templates.c.key)
    .where(_OF_MODEL, templates.c.collection_id == bindparam("collection_id"))
    .where(templates.c.face_number > bindparam("after"))
    .order_by(templates.c.face_number)
    .limit(BATCH)
)
_CHANGES = (
    select(changes.c.face_number, templates.c.key)
    .outerjoin_from(
        changes, templates, and_(templates.c.face_number == changes.c.face_number, _OF_MODEL)
    )
    .where(changes.c.collection_id == bindparam("collection_id"))
    .where(changes.c.revision > bindparam("after"), changes.c.revision <= bindparam("until"))
)


class Source(NamedTuple):
    collection_id: int
    model_id: str


class Batch(NamedTuple):
    """Faces as they are now, which may be later than the revision asked for.

    So a face may be added or removed twice, and that must do no harm.
    """

    added: Ints
    vectors: Floats
    removed: Ints


class GapError(Exception):
    """The log does not lead from one revision to the other, so the index must load afresh."""


def revision_of(connection: Connection, collection_id: int) -> int:
    query = select(collections.c.revision).where(collections.c.id == collection_id)
    return connection.scalar(query) or 0


def all_vectors(connection: Connection, source: Source) -> Iterator[Batch]:
    after = 0
    while rows := connection.execute(_VECTORS, source._asdict() | {"after": after}).all():
        yield _batch(rows)
        after = rows[-1].face_number


def changes_between(
    connection: Connection, source: Source, after: int, until: int
) -> Iterator[Batch]:
    if until < after:
        raise GapError
    for start in range(after, until, BATCH):
        end = min(start + BATCH, until)
        rows = connection.execute(_CHANGES, source._asdict() | {"after": start, "until": end}).all()
        if len(rows) != end - start:
            raise GapError
        yield _batch(rows)


def _batch(rows: Sequence[tuple[int, bytes | None]]) -> Batch:
    added = {number: vector for number, vector in rows if vector is not None}
    removed = np.array([number for number, vector in rows if vector is None], int)
    return Batch(np.fromiter(added, int), search_vectors(list(added.values())), removed)
