"""Which model the gallery is on, and carrying it over to another while the old one serves."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import timedelta

from sqlalchemy import Connection

from app.errors import Code, ServiceError
from app.gallery.queries import audit, collections, faces, models, templates
from app.gallery.records import Role, StoredModel, StrandedFace, now
from app.service.abandonment import stop_if_abandoned
from app.service.access.callers import OPERATOR, Caller, enter
from app.service.context import Service
from app.service.models.engines import ModelFile, read_model
from app.service.models.reprojection import Reprojected, StoredTemplate, reproject
from core.errors import KedfaceError
from core.progress import Progress, no_progress

BATCH = 16
STALLED = timedelta(seconds=30)
RETIREMENT = timedelta(minutes=10)
"""How long an old model's templates stay for requests that began before the switch."""


class SupersededError(KedfaceError):
    """Another process cancelled the change, or began one to a different model."""


@dataclass(frozen=True)
class ModelChange:
    model: str
    pipeline: str
    faces: int
    done: int
    stranded: int
    """How many faces cannot be given a template under the new model."""
    running: bool
    """False where the change was interrupted, or has stopped at stranded faces."""


def active_model(service: Service) -> StoredModel:
    with service.database.read() as connection:
        return require_active(connection)


def require_active(connection: Connection) -> StoredModel:
    model = models.find(connection, "active")
    if model is None:
        raise ServiceError(
            Code.MODEL_UNAVAILABLE,
            "This database has no model yet. Start `kedface serve` on it once.",
            retry_after=5,
        )
    return model


def count_faces(connection: Connection) -> int:
    return sum(collection.face_count for collection in collections.every(connection))


def model_change(connection: Connection) -> ModelChange | None:
    """The change under way, if any."""
    coming = models.find(connection, "next")
    if coming is None:
        return None
    done, stranded = (
        models.count_projected(connection, coming.id),
        models.count_stranded(connection),
    )
    total = count_faces(connection)
    running = done + stranded < total and models.progressed_since(connection, now() - STALLED)
    return ModelChange(coming.id, coming.pipeline, total, done, stranded, running)


def stranded_faces(service: Service) -> list[StrandedFace]:
    with service.database.read() as connection:
        return models.stranded(connection)


def templates_by_subject(
    service: Service, caller: Caller, collection: str
) -> tuple[ModelFile, dict[str, list[bytes]]]:
    """The active model and each subject's templates under it, by the subject's id."""
    found = defaultdict(list)
    with service.database.snapshot() as connection:
        within, model = (
            enter(connection, caller, Role.ADMIN, collection),
            require_active(connection),
        )
        for face in templates.of_collection(connection, model.id, within.id):
            found[face.subject_id].append(face.template)
    return service.engines.stored_file(model), dict(found)


def begin_change(connection: Connection, file: ModelFile) -> bool:
    """Starts a change to the model in `file`, and returns whether faces need re-projecting.

    The switch is immediate if the gallery is empty, or if the new model has the active one's id.
    """
    collections.lock_all(connection)
    active = models.find(connection, "active")
    above_classic = active and active.pipeline != "classic" and count_faces(connection)
    if active and above_classic and file.stored.pipeline == "classic":
        raise KedfaceError(
            f"This gallery is on the {active.pipeline} pipeline, and never drops to classic. "
            "Choose another model, or give the classic one another database, into which "
            "`kedface export` and `kedface import` can copy the gallery."
        )
    if active and active.digest == file.stored.digest:
        return False
    if count_faces(connection) == 0 or (active and active.id == file.stored.id):
        _activate(connection, file)
        return False
    if not _is(connection, "next", file):
        models.put(connection, file.stored, file.data, "next", file.model.compatible_ids)
    return True


def switch_model(
    service: Service,
    name: str | None,
    *,
    drop_stranded: bool = False,
    progress: Progress = no_progress,
) -> tuple[StoredModel, list[StrandedFace]]:
    """Changes to the named model, or resumes a change. Returns the model and any stranded faces."""
    with service.database.read() as connection:
        coming = models.find(connection, "next")
    if name is not None:
        file = read_model(name)
    elif coming is not None:
        file = service.engines.stored_file(coming)
    else:
        raise KedfaceError("No change of model is under way. Name the model to switch to.")
    service.engines.open(file)
    with service.database.write() as connection:
        if not begin_change(connection, file):
            models.retire(connection, "next")  # choosing the active model gives up any change
            return file.stored, []
    return file.stored, carry_over(service, file, drop_stranded=drop_stranded, progress=progress)


def cancel_change(service: Service) -> None:
    with service.database.write() as connection:
        collections.lock_all(connection)
        models.retire(connection, "next")


def carry_over(
    service: Service,
    file: ModelFile,
    *,
    drop_stranded: bool = False,
    progress: Progress = no_progress,
) -> list[StrandedFace]:
    """Finishes what `begin_change` began, from wherever an earlier attempt stopped.

    Returns the stranded faces, which cannot be re-projected. If there are any, the old model stays
    active, unless `drop_stranded` says to erase them. Nothing is erased if one was enrolled after
    this call began, because the operator cannot have known of it.
    """
    engine = service.engines.open(file)
    with service.database.read() as connection:
        change, newest = model_change(connection), models.newest_face(connection)
    left = change.faces - change.done - change.stranded if change else 0
    batch: dict[int, Reprojected | str] = {}
    for number in progress(_pending(service, file), "Re-projecting faces", left):
        stop_if_abandoned()
        with service.database.read() as connection:
            stored = _stored(connection, number)
        batch[number] = reproject(engine, *stored)
        if len(batch) == BATCH:
            with service.database.write() as connection:
                if not _save(connection, file, batch):
                    return []
            batch = {}
    with service.database.write() as connection:
        if not _save(connection, file, batch):
            return []
        # Writers are locked out now, so only the faces enrolled a moment ago remain.
        while late := models.pending(connection, file.stored.id, after=0, limit=BATCH):
            _save(connection, file, {n: reproject(engine, *_stored(connection, n)) for n in late})
        stranded = models.stranded(connection)
        if not stranded or (drop_stranded and stranded[-1].number <= newest):
            for face in stranded:
                faces.remove(connection, face.number)
                event = OPERATOR.did("face.delete", face.collection, face.subject_id, face.id)
                audit.add(connection, event)
            _activate(connection, file)
    return stranded


def purge_retired(service: Service) -> None:
    """Deletes one batch of the templates of each model that is no longer in use."""
    with service.database.read() as connection:
        if not models.retired(connection, now() - RETIREMENT):
            return
    with service.database.write() as connection:
        collections.lock_all(connection)
        for model in models.retired(connection, now() - RETIREMENT):
            models.purge_some(connection, model, limit=2000)


def _stored(connection: Connection, number: int) -> tuple[bytes | None, StoredTemplate | None]:
    """Returns a face's crop and its template under the active model. Either may be missing."""
    active = require_active(connection).id
    found = templates.of_face(connection, active, number)
    return faces.crop(connection, number), found and StoredTemplate(active, *found)


def _is(connection: Connection, state: models.State, file: ModelFile) -> bool:
    found = models.find(connection, state)
    return found is not None and found.digest == file.stored.digest


def _pending(service: Service, file: ModelFile) -> Iterator[int]:
    numbers = [0]
    while numbers:
        with service.database.read() as connection:
            numbers = models.pending(connection, file.stored.id, numbers[-1], BATCH)
        yield from numbers


def _save(connection: Connection, file: ModelFile, batch: dict[int, Reprojected | str]) -> bool:
    """Stores a batch's results. Returns False if another replica has finished the change."""
    collections.lock_all(connection)
    if _is(connection, "active", file):
        return False
    if not _is(connection, "next", file):
        raise SupersededError("The change of model was cancelled, or replaced by another.")
    model_id = file.stored.id
    models.note_progress(connection)
    for number, collection_id in models.still_pending(connection, model_id, list(batch)).items():
        if isinstance(result := batch[number], str):
            models.strand(connection, number, model_id, result)
        else:
            templates.add(
                connection, collection_id, number, model_id, result.vector, result.template
            )
            if result.cleaned_crop:
                models.replace_crop(connection, number, result.cleaned_crop)
    return True


def _activate(connection: Connection, file: ModelFile) -> None:
    before = models.find(connection, "active")
    models.retire(connection, "next")
    models.put(connection, file.stored, file.data, "active")
    if before is None or before.id != file.stored.id:
        collections.skip_a_revision(connection)
    audit.add(connection, OPERATOR.did("model.switch", target=file.stored.id))
