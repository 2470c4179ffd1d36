"""Subjects, faces, collections, keys and the service's state."""

from datetime import datetime
from typing import Annotated

from pydantic import AwareDatetime, Field

from app.api.schemas.common import (
    Answer,
    Ask,
    CollectionName,
    Face,
    FalseMatchRate,
    FalseNameRate,
    Id,
    Metadata,
    ModelId,
    Name,
    NextCursor,
)
from app.gallery.records import COLLECTION_NAME, DEFAULT_COLLECTION, Role


class Subject(Answer):
    id: Id
    name: Name
    collection: CollectionName
    face_count: int = Field(examples=[1])
    metadata: Metadata
    created_at: datetime
    updated_at: datetime
    expires_at: datetime | None


class SubjectPage(Answer):
    items: list[Subject]
    next_cursor: NextCursor


class SubjectChange(Ask):
    """What is left out stays as it is."""

    name: Name | None = None
    metadata: Metadata | None = None
    """Replaces the subject's metadata."""
    expires_at: AwareDatetime | None = Field(default=None, examples=[None])
    """When the subject is to be erased. Null lifts an expiry."""


class NewSubject(Ask):
    name: Name
    collection: CollectionName = DEFAULT_COLLECTION
    metadata: Metadata | None = None
    expires_at: AwareDatetime | None = Field(default=None, examples=[None])


class EnrolledFace(Answer):
    id: Id
    subject_id: Id
    subject: Name
    collection: CollectionName
    created_at: datetime
    has_image: bool
    """Whether `/v1/faces/{id}/image` has a crop of it."""
    face: Face = Field(validation_alias="details")
    """As it was found in the enrolled photo."""


class FacePage(Answer):
    items: list[EnrolledFace]
    next_cursor: NextCursor


class Collection(Answer):
    name: CollectionName
    false_match_rate: float = Field(examples=[1e-4])
    false_name_rate: float = Field(examples=[0.01])
    max_false_match_rate: float | None = Field(examples=[None])
    max_false_name_rate: float | None = Field(examples=[None])
    keep_crops: bool
    subject_count: int
    face_count: int
    created_at: datetime


class CollectionList(Answer):
    items: list[Collection]


class CollectionChange(Ask):
    """What is left out stays as it is."""

    false_match_rate: FalseMatchRate | None = Field(default=None, examples=[1e-4])
    """The share of impostors that verify accepts."""
    false_name_rate: FalseNameRate | None = Field(default=None, examples=[0.01])
    """The share of strangers that identify names."""
    max_false_match_rate: FalseMatchRate | None = Field(default=None, examples=[1e-3])
    """The laxest rate that a request may ask for. Null allows only stricter ones."""
    max_false_name_rate: FalseNameRate | None = Field(default=None, examples=[0.05])
    """The laxest rate that a request may ask for. Null allows only stricter ones."""
    keep_crops: bool | None = None
    """False erases the crops, and faces must then be enrolled again for a new model."""

    def options(self) -> dict[str, object]:
        given = self.model_dump(exclude_unset=True, exclude={"name"})
        return {k: v for k, v in given.items() if v is not None or k.startswith("max_")}


class NewCollection(CollectionChange):
    """What is left out takes its default."""

    name: str = Field(pattern=COLLECTION_NAME, examples=["front-door"])


class Key(Answer):
    id: Id
    name: str = Field(examples=["lobby camera"])
    role: Role
    collections: list[str] | None
    """Null for all collections."""
    rate_limit: int | None
    """Requests a minute."""
    created_at: datetime
    revoked_at: datetime | None


class KeyList(Answer):
    items: list[Key]


class NewKey(Ask):
    role: Role = Field(examples=[Role.MATCH])
    name: str | None = Field(default=None, examples=["lobby camera"])
    """A label for people to read."""
    collections: Annotated[list[str], Field(min_length=1, max_length=1000)] | None = Field(
        default=None, examples=[["default"]]
    )
    """The only collections that the key reaches. By default all."""
    rate_limit: Annotated[int, Field(ge=1, le=1_000_000)] | None = Field(None, examples=[600])
    """Requests a minute, over all replicas."""


class CreatedKey(Key):
    key: str
    """The secret. It is shown this once."""


class Event(Answer):
    at: datetime
    key_id: Id | None
    """Null for the command line and for the service itself."""
    request_id: str | None
    action: str = Field(examples=["enroll"])
    collection: CollectionName | None
    subject_id: Id | None
    target: str | None
    """The id of the face, key, model or other subject concerned."""
    outcome: str | None
    """For identify and verify: `match`, `unknown` or `no_match`."""


class EventPage(Answer):
    items: list[Event]
    next_cursor: NextCursor


class ModelChange(Answer):
    model: str
    pipeline: str
    faces: int
    done: int
    stranded: int
    """Faces that cannot be carried over."""


class Access(Answer):
    id: Id | None = Field(validation_alias="key_id")
    role: Role
    collections: list[str] | None


class Status(Answer):
    version: str
    model: ModelId
    pipeline: str = Field(examples=["neural"])
    """`neural` or `classic`."""
    database: str = Field(examples=["sqlite"])
    notice: str | None = Field(examples=[None])
    """Something that the operator should know or do."""
    model_change: ModelChange | None = Field(examples=[None])
    """The model that the gallery is being carried over to."""
    max_upload_mb: float = Field(examples=[30])
    max_megapixels: float = Field(examples=[120])
    key: Access
    """What the caller's own key may do."""


class Health(Answer):
    status: str = Field(examples=["ok"])
