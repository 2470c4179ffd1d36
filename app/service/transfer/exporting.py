"""Writing a gallery, a collection or one subject to an archive, as of one moment."""

from functools import partial
from typing import IO

from sqlalchemy import Connection

from app.gallery.files.archive import (
    ArchiveWriter,
    CollectionEntry,
    FaceEntry,
    Manifest,
    ModelEntry,
    SubjectEntry,
)
from app.gallery.queries import audit, collections, faces, models, sightings, subjects, templates
from app.gallery.queries.common import all_items
from app.gallery.records import Collection, Role, StoredModel, Subject, now
from app.service.access.callers import Caller, enter
from app.service.context import Service
from app.service.models.switching import require_active
from app.service.people.subjects import reach_subject
from core.progress import Progress, no_progress


def export_gallery(
    service: Service,
    caller: Caller,
    file: IO[bytes],
    *,
    collection: str | None = None,
    progress: Progress = no_progress,
) -> int:
    """Writes the whole gallery or one collection, and returns the number of subjects written."""
    caller.require_unlimited()
    archive, written = ArchiveWriter(file), 0
    with service.database.snapshot() as connection:
        model = require_active(connection)
        chosen = collections.every(connection)
        if collection is not None:
            chosen = [enter(connection, caller, Role.ADMIN, collection)]
        archive.add_model(models.file(connection, model.digest))
        everyone = (s for c in chosen for s in all_items(partial(subjects.page, connection, c.id)))
        for subject in progress(everyone, "Exporting", sum(c.subject_count for c in chosen)):
            _write_subject(connection, archive, model, subject)
            written += 1
    archive.finish(_manifest(model, chosen, written, has_model_file=True))
    service.records.audit(caller.did("gallery.export", collection))
    return written


def export_subject(service: Service, caller: Caller, subject_id: str, file: IO[bytes]) -> None:
    """Writes all that is stored about one person, including sightings and audit entries."""
    caller.require(Role.ADMIN)
    with service.database.snapshot() as connection:
        subject = reach_subject(connection, caller, subject_id)
        model, archive = require_active(connection), ArchiveWriter(file)
        collection = enter(connection, caller, Role.ADMIN, subject.collection)
        _write_subject(connection, archive, model, subject)
        events = partial(audit.page, connection, collections=None, subject_id=subject.id)
        archive.add_events(list(all_items(events)))
        seen = partial(sightings.page, connection, collection.id, subject_number=subject.number)
        archive.add_sightings(list(all_items(seen)))
    archive.finish(_manifest(model, [collection], 1, has_model_file=False))
    service.records.audit(caller.did("subject.export", subject.collection, subject.id))


def _write_subject(
    connection: Connection, archive: ArchiveWriter, model: StoredModel, subject: Subject
) -> None:
    entries = []
    for face in all_items(partial(faces.page, connection, subject.collection_id, subject)):
        found = templates.of_face(connection, model.id, face.number)
        if found is None:
            raise LookupError(f"Face {face.id} has no template under the active model.")
        vector, template = found
        stored = {"search_vector": vector, "template": template}
        entries.append(FaceEntry.model_validate(vars(face) | stored))
        if crop := faces.crop(connection, face.number):
            archive.add_crop(face.id, crop)
    archive.add_subject(SubjectEntry.model_validate(vars(subject) | {"faces": entries}))


def _manifest(
    model: StoredModel, chosen: list[Collection], written: int, *, has_model_file: bool
) -> Manifest:
    return Manifest(
        exported_at=now(),
        model=ModelEntry.model_validate(model),
        has_model_file=has_model_file,
        collections=[CollectionEntry.model_validate(collection) for collection in chosen],
        subjects=written,
    )
