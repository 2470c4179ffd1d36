"""Queries on the stored models: the active one, the next one, and retired ones."""

from collections.abc import Sequence
from dataclasses import asdict
from datetime import datetime
from typing import Any, Literal

from sqlalchemy import (
    ColumnElement,
    Connection,
    Select,
    bindparam,
    delete,
    exists,
    func,
    insert,
    select,
    update,
)

from app.gallery.queries.common import columns_of
from app.gallery.queries.faces import OWNER, WITH_OWNERS
from app.gallery.records import StoredModel, StrandedFace, now
from app.gallery.tables import faces, models, stranded_faces, templates

State = Literal["active", "next"]

NO_CROP = "its collection keeps no crops"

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


def put(
    connection: Connection,
    model: StoredModel,
    data: bytes,
    state: State,
    compatible_ids: Sequence[str] = (),
) -> None:
    """Give a model a state, and retire the one that had it. The caller locks all collections."""
    values = asdict(model) | {
        "state": state,
        "changed_at": now(),
        "file": data,
        "setting": last_setting(connection),
        "compatible_ids": " ".join(compatible_ids),
    }
    retire(connection, state)
    connection.execute(delete(models).where(models.c.digest == model.digest))
    connection.execute(insert(models), values)


def last_setting(connection: Connection) -> str | None:
    """What `KEDFACE_MODEL` asked for at the last start."""
    query = select(models.c.setting).where(models.c.state == "active")
    setting: str | None = connection.scalar(query)
    return setting


def note_setting(connection: Connection, setting: str) -> None:
    connection.execute(update(models).values(setting=setting))


def note_progress(connection: Connection) -> None:
    connection.execute(update(models).where(models.c.state == "next").values(changed_at=now()))


def progressed_since(connection: Connection, moment: datetime) -> bool:
    recent = exists().where(models.c.state == "next", models.c.changed_at > moment)
    return bool(connection.scalar(select(recent)))


def next_reads_active(connection: Connection) -> bool:
    """Whether the next model can take over the active one's templates as they are."""
    listed = connection.scalar(select(models.c.compatible_ids).where(models.c.state == "next"))
    active = find(connection, "active")
    return active is not None and active.id in (listed or "").split()


def any_without_crop(connection: Connection) -> bool:
    return bool(connection.scalar(select(exists().where(faces.c.crop.is_(None)))))


def newest_face(connection: Connection) -> int:
    return connection.scalar(select(func.max(faces.c.number))) or 0


def replace_crop(connection: Connection, face_number: int, crop: bytes) -> None:
    """Replaces a face's crop, unless the crop has been erased meanwhile."""
    kept = update(faces).where(faces.c.number == face_number, faces.c.crop.is_not(None))
    connection.execute(kept.values(crop=crop))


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


def _stranded(connection: Connection) -> Select[*tuple[Any, ...]]:
    """Selects the faces that the next model failed on, and those that it must fail on (no crop)."""
    coming = find(connection, "next")
    lost: ColumnElement[bool] = stranded_faces.c.reason.is_not(None)
    if coming and not next_reads_active(connection):
        done = exists().where(
            templates.c.face_number == faces.c.number, templates.c.model_id == coming.id
        )
        lost |= faces.c.crop.is_(None) & ~done
    reason = func.coalesce(stranded_faces.c.reason, NO_CROP)
    columns = columns_of(StrandedFace, faces, reason=reason, **OWNER)
    return select(*columns).select_from(WITH_OWNERS.outerjoin(stranded_faces)).where(lost)


def count_stranded(connection: Connection) -> int:
    query = select(func.count()).select_from(_stranded(connection).subquery())
    return connection.execute(query).scalar_one()


def stranded(connection: Connection) -> list[StrandedFace]:
    rows = connection.execute(_stranded(connection).order_by(faces.c.number))
    return [StrandedFace(*row) for row in rows]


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
