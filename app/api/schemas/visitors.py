"""Unknown visitors."""

from datetime import datetime
from typing import Self

from pydantic import Field, model_validator

from app.api.schemas.common import ExternalId, Id, InlineImage, Name, NextCursor, Source
from app.errors import invalid
from app.http.schemas import Answer, RequestModel


class Visit(Answer):
    id: Id
    time: datetime
    last_seen: datetime
    source: Source
    image: InlineImage


class Visitor(Answer):
    id: Id
    first_seen: datetime
    last_seen: datetime
    visit_count: int
    sources: list[Source]
    visit_id: Id
    """The visit with the best crop, which is `image`."""
    image: InlineImage


class VisitorPage(Answer):
    items: list[Visitor]
    next_cursor: NextCursor


class VisitorWithVisits(Visitor):
    visits: list[Visit]
    """The visitor's latest 100 visits, newest first."""


class Naming(RequestModel):
    """Who the visitor is, as in `/v1/enroll`."""

    subject: Name | None = None
    external_id: ExternalId | None = None
    subject_id: Id | None = Field(default=None, examples=[None])
    visit_id: Id | None = Field(default=None, examples=[None])
    """The visit whose crop is enrolled. By default it is the one with the best crop."""
    new_subject: bool = False
    """Refuse with `subject_exists`, rather than add to a subject that exists."""
    force: bool = False
    """Store the face even if it is clearly not that of the subject's other photos."""

    @model_validator(mode="after")
    def _someone(self) -> Self:
        if self.subject is None and self.external_id is None and self.subject_id is None:
            raise invalid("subject", "give the person's name, or `external_id` or `subject_id`.")
        return self


class NamedVisitor(Answer):
    subject: Name
    subject_id: Id
    external_id: ExternalId | None
    face_id: Id
    created: bool
    """Whether the subject is new."""
