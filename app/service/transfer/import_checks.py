"""The first pass of an import: all of the archive is read and checked, and nothing is stored."""

from collections import Counter
from dataclasses import dataclass, field

import numpy as np
from pydantic import ValidationError

from app.errors import ServiceError
from app.gallery import names
from app.gallery.files.archive import ArchiveError, ArchiveReader, FaceEntry, SubjectEntry, damaged
from app.gallery.queries import templates
from app.gallery.records import now
from app.service.models.engines import Engines, ModelFile
from app.service.models.reprojection import Reprojected, StoredTemplate, reproject
from app.service.people.collections import check_rates
from app.service.photos.face_description import FaceDescription
from app.service.values import check_name, clean_metadata
from core.errors import ImageError
from core.images.decode import open_photo
from core.model.model import Model
from core.progress import Progress

_CROP_PIXELS = 1_000_000
_JPEG_START = b"\xff\xd8\xff"


@dataclass
class Checked:
    subject_ids: set[str] = field(default_factory=set)
    """The ids of the subjects to import, which are all that have not expired."""
    external_ids: set[tuple[str, str]] = field(default_factory=set)
    """Those subjects' external ids, as pairs of collection name and external id."""
    name_counts: Counter[tuple[str, str]] = field(default_factory=Counter)
    reprojected: dict[str, Reprojected] | None = None
    """New templates by face id, or None if the gallery's model is the archive's."""
    stranded: list[str] = field(default_factory=list)
    """A line for each face that the gallery's model cannot use."""


def check_archive(
    archive: ArchiveReader, target: ModelFile, engines: Engines, progress: Progress
) -> Checked:
    manifest, checked, face_ids = archive.manifest, Checked(), set()
    try:
        for collection in manifest.collections:
            check_rates(collection.model_dump())
    except ServiceError as error:
        raise ArchiveError(f"Nothing was imported. A collection has a bad {error}") from error
    engine = None if target.stored.id == manifest.model.id else engines.open(target)
    templates_serve = engine is None or manifest.model.id in target.model.compatible_ids
    reprojected = {}
    step = "Re-projecting" if engine else "Checking"
    for subject in progress(archive.subjects(), step, manifest.subjects):
        if subject.expires_at and subject.expires_at <= now():
            continue
        _check_values(subject)
        _note_identity(subject, checked)
        for face in subject.faces:
            crop = archive.crop(face)
            if face.id in face_ids:
                raise damaged(f"the repeated id of face {face.id}")
            face_ids.add(face.id)
            _check_face(face, crop)
            if templates_serve and not _is_template_of(target.model, face):
                raise damaged(f"the template of face {face.id}")
            if engine:
                old = StoredTemplate(manifest.model.id, face.search_vector, face.template)
                if isinstance(new := reproject(engine, crop, old), str):
                    checked.stranded.append(
                        f"{face.id} of {subject.name} in {subject.collection}: {new}"
                    )
                else:
                    reprojected[face.id] = new
    checked.reprojected = reprojected if engine else None
    return checked


def _note_identity(subject: SubjectEntry, checked: Checked) -> None:
    checked.subject_ids.add(subject.id)
    checked.name_counts[subject.collection, names.canonical(subject.name)] += 1
    if subject.external_id:
        key = (subject.collection, names.canonical(subject.external_id))
        if key in checked.external_ids:
            raise damaged(f"the repeated external id of subject {subject.id}")
        checked.external_ids.add(key)


def _check_values(subject: SubjectEntry) -> None:
    texts = [("name", subject.name), ("external_id", subject.external_id)]
    texts += [("origin", subject.origin), *(("origin", face.origin) for face in subject.faces)]
    try:
        clean_metadata(subject.metadata)
        for kind, text in texts:
            if text is not None:
                check_name(text, kind)
    except ServiceError as error:
        raise ArchiveError(
            f"Nothing was imported. Subject {subject.id} has a bad {error}"
        ) from error


def _check_face(face: FaceEntry, crop: bytes | None) -> None:
    try:
        FaceDescription.model_validate(face.details)
    except ValidationError as error:
        raise damaged(f"the description of face {face.id}") from error
    if crop is not None and not _is_crop(crop):
        raise damaged(f"the crop of face {face.id}")


def _is_crop(data: bytes) -> bool:
    """Whether the data is a valid JPEG, which the API can serve and a later model can decode."""
    try:
        return data.startswith(_JPEG_START) and bool(open_photo(data, _CROP_PIXELS))
    except ImageError:
        return False


def _is_template_of(model: Model, face: FaceEntry) -> bool:
    """Whether the template is valid for the model. A bad one could distort others' scores."""
    if len(face.search_vector) != model.dimension * templates.VECTOR_TYPE.itemsize:
        return False
    search_vector = np.frombuffer(face.search_vector, templates.VECTOR_TYPE)
    return model.matcher.is_sound(face.template) and np.allclose(
        search_vector, model.matcher.read([face.template]).vectors[0, 0], atol=0.01
    )
