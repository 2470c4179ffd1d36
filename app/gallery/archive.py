"""The file that `kedface export` writes: a ZIP that people can open and read.

manifest.json         the format's version, the model, the collections and the count of subjects
model                 the model file that made the templates (not in one subject's export)
subjects/ID.json      a subject with its faces and their templates
crops/FACE_ID.jpg     a face's crop, where one is kept
audit.json            what was done concerning the subject (only in one subject's export)
"""

import json
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import IO, Annotated, Any, Literal
from zipfile import ZIP_DEFLATED, ZipFile

from pydantic import AwareDatetime, BaseModel, ConfigDict, Field
from pydantic_core import to_json

from app.gallery.records import COLLECTION_NAME, ID, Event, StoredModel
from core.errors import KedfaceError

FORMAT: Literal["kedface-gallery"] = "kedface-gallery"
VERSION = 1

Id = Annotated[str, Field(pattern=ID)]


class ArchiveError(KedfaceError):
    """The archive is damaged, or does not fit the gallery. Nothing was changed."""


class _Entry(BaseModel):
    model_config = ConfigDict(
        from_attributes=True, ser_json_bytes="base64", val_json_bytes="base64"
    )


class CollectionEntry(_Entry):
    name: str = Field(pattern=COLLECTION_NAME)
    false_match_rate: float
    false_name_rate: float
    max_false_match_rate: float | None
    max_false_name_rate: float | None
    keep_crops: bool


class FaceEntry(_Entry):
    id: Id
    created_at: AwareDatetime
    photo_digest: str
    details: dict[str, Any]
    has_image: bool
    key: bytes
    template: bytes


class SubjectEntry(_Entry):
    id: Id
    collection: str
    name: str
    metadata: dict[str, Any]
    created_at: AwareDatetime
    updated_at: AwareDatetime
    expires_at: AwareDatetime | None
    faces: list[FaceEntry]


class Manifest(_Entry):
    format: Literal["kedface-gallery"] = FORMAT
    version: int = VERSION
    exported_at: AwareDatetime
    model: StoredModel
    has_model_file: bool
    collections: list[CollectionEntry]
    subjects: int


class ArchiveWriter:
    def __init__(self, file: IO[bytes]) -> None:
        self._zip = ZipFile(file, "w")

    def add_model(self, data: bytes) -> None:
        self._zip.writestr("model", data)

    def add_crop(self, face_id: str, crop: bytes) -> None:
        self._zip.writestr(f"crops/{face_id}.jpg", crop)

    def add_subject(self, subject: SubjectEntry) -> None:
        self._add_json(f"subjects/{subject.id}.json", subject)

    def add_events(self, events: Sequence[Event]) -> None:
        self._add_json("audit.json", events)

    def finish(self, manifest: Manifest) -> None:
        self._add_json("manifest.json", manifest)
        self._zip.close()

    def _add_json(self, name: str, value: object) -> None:
        self._zip.writestr(name, to_json(value, indent=1), ZIP_DEFLATED)


class ArchiveReader:
    """Each entry's checksum is tested as it is read."""

    def __init__(self, path: Path) -> None:
        self._path = path
        with self._damage_reported():
            self._zip = ZipFile(path)
            text = self._zip.read("manifest.json")
            if (version := json.loads(text)["version"]) > VERSION:
                raise ArchiveError(
                    f"{path} is in format {version}, from a newer release. Upgrade kedface."
                )
            self.manifest = Manifest.model_validate_json(text)
            self._names = [name for name in self._zip.namelist() if name.startswith("subjects/")]
            if len(set(self._names)) != self.manifest.subjects:
                raise ValueError("subjects are missing")

    def model(self) -> bytes:
        with self._damage_reported():
            return self._zip.read("model")

    def subjects(self) -> Iterator[SubjectEntry]:
        collections = {collection.name for collection in self.manifest.collections}
        for name in self._names:
            with self._damage_reported():
                subject = SubjectEntry.model_validate_json(self._zip.read(name))
                if subject.collection not in collections:
                    raise ValueError("a collection is missing")
            yield subject

    def crop(self, face: FaceEntry) -> bytes | None:
        with self._damage_reported():
            return self._zip.read(f"crops/{face.id}.jpg") if face.has_image else None

    def close(self) -> None:
        self._zip.close()

    def damaged(self) -> ArchiveError:
        return ArchiveError(
            f"{self._path} is damaged, or is not from `kedface export`. Nothing was imported."
        )

    @contextmanager
    def _damage_reported(self) -> Iterator[None]:
        try:
            yield
        except ArchiveError:
            raise
        except (FileNotFoundError, PermissionError, IsADirectoryError) as error:
            raise ArchiveError(f"Cannot read {self._path}: {error.strerror}.") from error
        except Exception as error:  # zipfile raises many types on damaged input
            raise self.damaged() from error
