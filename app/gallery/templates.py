"""Queries on templates. Each names a model, so that those of different models never meet."""

import json
from collections.abc import Sequence
from datetime import datetime
from typing import NamedTuple

import numpy as np
from sqlalchemy import ARRAY, BigInteger, Connection, any_, bindparam, func, insert, select

from app.gallery.subjects import UNEXPIRED
from app.gallery.tables import faces, subjects, templates
from core.arrays import Floats

KEY_TYPE = np.dtype("<f4")


class Owned(NamedTuple):
    """A template and whose it is."""

    face_number: int
    subject_id: str
    subject: str
    template: bytes
    expires_at: datetime | None


_OF_MODEL = templates.c.model_id == bindparam("model_id")
_OWNED = (
    select(
        faces.c.number, subjects.c.id, subjects.c.name, templates.c.template, subjects.c.expires_at
    )
    .select_from(faces.join(subjects).join(templates))
    .where(_OF_MODEL, UNEXPIRED)
)
# The numbers go as one value: writing out a statement for each list is slow.
_LISTED = select(func.json_each(bindparam("numbers")).table_valued("value"))
_OF_FACES_ON_SQLITE = _OWNED.where(faces.c.number.in_(_LISTED))
_OF_FACES_ON_POSTGRES = _OWNED.where(
    faces.c.number == any_(bindparam("numbers", type_=ARRAY(BigInteger)))
)
_OF_SUBJECT = _OWNED.where(faces.c.subject_number == bindparam("subject")).order_by(faces.c.number)


def key_bytes(key: Floats) -> bytes:
    return key.astype(KEY_TYPE).tobytes()


def add(
    connection: Connection,
    collection_id: int,
    face_number: int,
    model_id: str,
    key: bytes,
    template: bytes,
) -> None:
    values = {"collection_id": collection_id, "face_number": face_number, "model_id": model_id}
    connection.execute(insert(templates), values | {"key": key, "template": template})


def of_faces(connection: Connection, model_id: str, numbers: Sequence[int]) -> list[Owned]:
    """In the order asked for, less the faces that are gone or whose subject has expired."""
    if connection.dialect.name == "sqlite":
        rows = connection.execute(
            _OF_FACES_ON_SQLITE, {"model_id": model_id, "numbers": json.dumps(numbers)}
        ).all()
    else:
        rows = connection.execute(
            _OF_FACES_ON_POSTGRES, {"model_id": model_id, "numbers": numbers}
        ).all()
    found = {row[0]: Owned._make(row) for row in rows}
    return [found[number] for number in numbers if number in found]


def of_subject(connection: Connection, model_id: str, subject_number: int) -> list[Owned]:
    rows = connection.execute(_OF_SUBJECT, {"model_id": model_id, "subject": subject_number})
    return [Owned._make(row) for row in rows]


def of_collection(connection: Connection, model_id: str, collection_id: int) -> list[Owned]:
    query = _OWNED.where(faces.c.collection_id == collection_id).order_by(faces.c.number)
    return [Owned._make(row) for row in connection.execute(query, {"model_id": model_id})]


def key_and_template(connection: Connection, model_id: str, number: int) -> tuple[bytes, bytes]:
    query = select(templates.c.key, templates.c.template).where(templates.c.face_number == number)
    key, template = connection.execute(query.where(_OF_MODEL), {"model_id": model_id}).one()
    return key, template
