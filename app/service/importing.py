"""Adding an archive to the gallery: checked whole first, then stored in one transaction."""

from contextlib import closing
from dataclasses import dataclass, field
from pathlib import Path

from sqlalchemy import Connection

from app.gallery import audit, collections, faces, models, subjects, templates
from app.gallery.archive import ArchiveError, ArchiveReader, CollectionEntry, SubjectEntry
from app.gallery.records import Collection, StoredModel, Subject, now
from app.service.access import Caller
from app.service.collections import check_rates
from app.service.context import Service
from app.service.engines import ModelFile, model_from
from app.service.models import begin_change
from app.service.reprojection import reproject
from app.service.values import clean_metadata, clean_name
from core.progress import Track, untracked


@dataclass
class Imported:
    subjects: int = 0
    faces: int = 0
    known_faces: int = 0
    """Faces that the gallery had already."""
    stranded: list[str] = field(default_factory=list)
    """A line for each face that the gallery's model cannot take over."""


def import_gallery(
    service: Service,
    caller: Caller,
    path: Path,
    *,
    merge: bool = False,
    drop_stranded: bool = False,
    track: Track = untracked,
) -> Imported:
    """What the gallery has already is left as it is, so an import can be run again.

    A database with no model yet takes the archive's. Otherwise faces of another model are
    re-projected from their crops.
    """
    caller.require_unlimited()
    result = Imported()
    with closing(ArchiveReader(path)) as archive:
        manifest = archive.manifest
        own = (
            model_from(archive.model(), manifest.model.source) if manifest.has_model_file else None
        )
        with service.database.read() as connection:
            active = models.find(connection, "active")
        file = service.engines.stored_file(active) if active else own
        if file is None:
            raise ArchiveError("This database has no model yet. Start `kedface serve` on it once.")
        target, redone = file.stored, _check(service, archive, file, result, track)
        if result.stranded and not drop_stranded:
            raise ArchiveError(
                f"Nothing was imported, since the gallery's model {target.id} cannot take over "
                "these faces:\n  " + "\n  ".join(result.stranded) + "\n"
                "Leave them out with --drop-stranded, or import into a database that has never "
                "been served, which takes the archive's model."
            )
        with service.database.write() as connection:
            _require_model(connection, target, own)
            homes = {entry.name: _home(connection, entry) for entry in manifest.collections}
            for entry in track(archive.subjects(), "Importing", manifest.subjects):
                if entry.expires_at is None or entry.expires_at > now():
                    home = homes[entry.collection]
                    subject = _subject(connection, home, entry, merge, result)
                    _add_faces(connection, archive, home, subject, entry, target, redone, result)
            audit.add(connection, caller.did("gallery.import"))
    return result


def _check(
    service: Service, archive: ArchiveReader, target: ModelFile, result: Imported, track: Track
) -> dict[str, tuple[bytes, bytes]] | None:
    """Reads everything. Where the models differ, gives each face's new key and template."""
    for collection in archive.manifest.collections:
        check_rates(collection.model_dump())
    same_model = target.stored.id == archive.manifest.model.id
    engine = None if same_model else service.engines.open(target)
    redone = {}
    step = "Re-projecting" if engine else "Checking"
    for subject in track(archive.subjects(), step, archive.manifest.subjects):
        clean_name(subject.name)
        clean_metadata(subject.metadata)
        for face in subject.faces:
            crop = archive.crop(face)
            if engine is None:
                if len(face.key) != target.model.dimension * templates.KEY_TYPE.itemsize:
                    raise archive.damaged()  # it would break every search of its collection
            elif isinstance(new := reproject(engine, crop, None), str):
                result.stranded.append(
                    f"{face.id} of {subject.name} in {subject.collection}: {new}"
                )
            else:
                redone[face.id] = (new.vector, new.template)
    return redone if engine else None


def _require_model(connection: Connection, target: StoredModel, own: ModelFile | None) -> None:
    collections.lock_all(connection)
    active = models.find(connection, "active")
    if active is None and own:
        begin_change(connection, own)
    elif active is None or active.id != target.id:
        raise ArchiveError("The gallery's model changed meanwhile. Run the import again.")


def _home(connection: Connection, entry: CollectionEntry) -> Collection:
    """A collection that has subjects keeps its own settings."""
    options = entry.model_dump(exclude={"name"})
    found = collections.find(connection, entry.name)
    if found is None:
        return collections.add(connection, entry.name, **options)
    return found if found.subject_count else collections.change(connection, found.id, **options)


def _subject(
    connection: Connection, home: Collection, entry: SubjectEntry, merge: bool, result: Imported
) -> Subject:
    if same := subjects.find(connection, entry.id):
        return same
    name = clean_name(entry.name)
    if namesake := subjects.find_by_name(connection, home.id, name):
        if merge:
            return namesake
        raise ArchiveError(
            f"Nothing was imported, since the collection {home.name} has another subject named "
            f"{name}. Rename one, or use --merge if equal names are the same people."
        )
    if lapsed := subjects.find(connection, entry.id, expired_too=True):
        faces.remove_with_subject(connection, lapsed)
    result.subjects += 1
    restored = entry.model_dump(include={"id", "created_at", "updated_at"})
    return subjects.add(connection, home.id, name, entry.metadata, entry.expires_at, **restored)


def _add_faces(
    connection: Connection,
    archive: ArchiveReader,
    home: Collection,
    subject: Subject,
    entry: SubjectEntry,
    model: StoredModel,
    redone: dict[str, tuple[bytes, bytes]] | None,
    result: Imported,
) -> None:
    for face in entry.faces:
        vectors = (face.key, face.template) if redone is None else redone.get(face.id)
        if faces.exists(connection, face.id):
            result.known_faces += 1
        elif vectors:
            restored = face.model_dump(include={"id", "created_at", "photo_digest", "details"})
            crop = archive.crop(face) if home.keep_crops else None
            number, _ = faces.add(connection, subject, crop=crop, **restored)
            templates.add(connection, subject.collection_id, number, model.id, *vectors)
            result.faces += 1
