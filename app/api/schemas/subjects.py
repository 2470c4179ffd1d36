"""Subjects and their enrolled faces."""

from datetime import datetime

from pydantic import AwareDatetime, Field

from app.api.schemas.common import (
    CollectionName,
    Face,
    Id,
    Metadata,
    Name,
    NextCursor,
)
from app.gallery.records import DEFAULT_COLLECTION
from app.http.schemas import Answer, RequestModel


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


class SubjectChange(RequestModel):
    """What is left out stays as it is."""

    name: Name | None = None
    metadata: Metadata | None = None
    """Replaces the subject's metadata."""
    expires_at: AwareDatetime | None = Field(default=None, examples=[None])
    """When the subject is to be erased. Null lifts an expiry."""


class NewSubject(RequestModel):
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
