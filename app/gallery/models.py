"""Queries on the stored models: the active one, the next one, and those on their way out."""

from dataclasses import asdict
from datetime import datetime
from typing import Any, Literal

from sqlalchemy import Connection, Select, bindparam, delete, exists, func, insert, select, update

from app.gallery.faces import OWNER, WITH_OWNERS
from app.gallery.queries import columns_of
from app.gallery.records import StoredModel, StrandedFace, now
from app.gallery.tables import faces, models, stranded_faces, templates

State = Literal["active", "next"]

_ALL = select(*columns_of(StoredModel, models))
_IN_STATE = _ALL.where(models.c.state == bindparam("state"))


def find(connection: Connection, state: State) -> StoredModel | None:
    row = connection.execute(_IN_STATE, {"state": state}).first()
    return StoredModel(*row) if row else None


def file(connection: Connection, digest: str) -> bytes:
    data: bytes = connection.execute(
        select(models.c.file).where(models.c.digest == digest)
    ).scalar_one()
    return data


def retire(connection: Connection, state: State) -> None:
    statement = update(models).where(models.c.state == state)
    connection.execute(statement.values(state="retired", changed_at=now()))
    if state == "next":
        connection.execute(delete(stranded_faces))


def put(connection: Connection, model: StoredModel, data: bytes, state: State) -> None:
    """Give a model a state, and retire the one that had it. The caller locks all collections."""
    retire(connection, state)
    connection.execute(delete(models).where(models.c.digest == model.digest))
    values = asdict(model) | {"state": state, "changed_at": now(), "file": data}
    connection.execute(insert(models), values)


def _unprojected(model_id: str) -> Select[*tuple[Any, ...]]:
    done = [
        ~exists().where(table.c.face_number == faces.c.number, table.c.model_id == model_id)
        for table in (templates, stranded_faces)
    ]
    return select(faces.c.number, faces.c.collection_id).where(*done)


def pending(connection: Connection, model_id: str, after: int, limit: int) -> list[int]:
    """Faces that the model has not yet been tried on."""
    query = _unprojected(model_id).where(faces.c.number > after)
    return list(connection.scalars(query.order_by(faces.c.number).limit(limit)))


def still_pending(connection: Connection, model_id: str, numbers: list[int]) -> dict[int, int]:
    """The collection of each of these faces that still exists and is still to be done."""
    rows = connection.execute(_unprojected(model_id).where(faces.c.number.in_(numbers)))
    return {row.number: row.collection_id for row in rows}


def count_projected(connection: Connection, model_id: str) -> int:
    query = select(func.count()).select_from(templates).where(templates.c.model_id == model_id)
    return connection.execute(query).scalar_one()


def strand(connection: Connection, face_number: int, model_id: str, reason: str) -> None:
    values = {"face_number": face_number, "model_id": model_id, "reason": reason}
    connection.execute(insert(stranded_faces), values)


def count_stranded(connection: Connection) -> int:
    return connection.execute(select(func.count()).select_from(stranded_faces)).scalar_one()


def stranded(connection: Connection) -> list[StrandedFace]:
    columns = columns_of(StrandedFace, faces, reason=stranded_faces.c.reason, **OWNER)
    query = select(*columns).select_from(WITH_OWNERS.join(stranded_faces))
    return [StrandedFace(*row) for row in connection.execute(query.order_by(faces.c.number))]


def retired(connection: Connection, before: datetime) -> list[StoredModel]:
    query = _ALL.where(models.c.state == "retired", models.c.changed_at < before)
    return [StoredModel(*row) for row in connection.execute(query)]


def purge_some(connection: Connection, model: StoredModel, limit: int) -> None:
    """Delete some of a retired model's templates or, when none is left, the model."""
    this = models.c.digest == model.digest
    shared = connection.scalar(select(exists().where(models.c.id == model.id, ~this)))
    if not shared:
        of_model = templates.c.model_id == model.id
        some = select(templates.c.face_number).where(of_model).limit(limit)
        statement = delete(templates).where(of_model, templates.c.face_number.in_(some))
        if connection.execute(statement).rowcount:
            return
    connection.execute(delete(models).where(this))
