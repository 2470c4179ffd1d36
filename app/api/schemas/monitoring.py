"""The service's state and its audit trail."""

from datetime import datetime

from pydantic import Field

from app.api.schemas.common import CollectionName, Id, ModelId, NextCursor
from app.gallery.records import Role
from app.http.schemas import Answer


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
    """For identify, verify and track: `match`, `unknown` or `no_match`."""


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
    running: bool
    """False where the change was interrupted, or has stopped at stranded faces."""


class Access(Answer):
    id: Id | None = Field(validation_alias="key_id")
    role: Role
    collections: list[str] | None


class Status(Answer):
    version: str
    model: ModelId
    pipeline: str = Field(examples=["neural"])
    """`neural`, `embedded` or `classic`."""
    calibration: str | None = Field(examples=["training on 2,903 people"])
    """What the thresholds in force were set from. Null while the model cannot be loaded."""
    database: str = Field(examples=["sqlite"])
    notice: str | None = Field(examples=[None])
    """Something that the operator should know or do."""
    model_change: ModelChange | None = Field(examples=[None])
    """The model that the gallery is being carried over to."""
    max_upload_mb: float = Field(examples=[30])
    max_megapixels: float = Field(examples=[120])
    records_sightings: bool
    """False where `KEDFACE_AUDIT_MATCHES` is."""
    key: Access
    """What the caller's own key may do."""


class Health(Answer):
    status: str = Field(examples=["ok"])
