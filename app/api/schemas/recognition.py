"""The calls that take a photo."""

from typing import Annotated, Self

from pydantic import AwareDatetime, BeforeValidator, Field, model_validator
from pydantic_core import from_json

from app.api.schemas.common import (
    CollectionName,
    Face,
    FalseMatchRate,
    FalseNameRate,
    Id,
    Metadata,
    ModelId,
    Name,
    Score,
)
from app.gallery.records import DEFAULT_COLLECTION
from app.http.schemas import Answer, Photo, PhotoRequest
from app.service.values import METADATA_BYTES


def _json_text(value: object) -> object:
    if isinstance(value, str) and len(value) > 8 * METADATA_BYTES:
        raise ValueError(f"keep it within {METADATA_BYTES} bytes of JSON")
    return from_json(value) if isinstance(value, str) else value


FaceIndex = Annotated[int, Field(ge=0)]


class DetectRequest(PhotoRequest):
    collection: CollectionName = DEFAULT_COLLECTION
    """Has no effect: detection uses no gallery."""
    max_faces: Annotated[int, Field(ge=1, le=10_000)] | None = None
    """Keep only this many of the largest faces."""
    min_confidence: float = Field(default=0, ge=0, le=1)
    """Leave out faces of which the detector is less sure."""


class IdentifyRequest(DetectRequest):
    collection: CollectionName = DEFAULT_COLLECTION
    top_k: int = Field(default=1, ge=1, le=100)
    """How many candidates to list for each face."""
    false_name_rate: FalseNameRate | None = None
    """The share of strangers that may get a name. By default the collection's."""
    false_match_rate: FalseMatchRate | None = None
    """No single comparison is laxer than this. By default the collection's."""


class EnrollRequest(PhotoRequest):
    subject: Name
    """The person's name or your own id for them, in any script."""
    collection: CollectionName = DEFAULT_COLLECTION
    metadata: Annotated[Metadata, BeforeValidator(_json_text)] | None = None
    """A JSON object, whose members are added to the subject's."""
    expires_at: AwareDatetime | None = None
    """When the subject is to be erased."""
    face_index: FaceIndex | None = None
    """Which face to enrol, after `multiple_faces`."""
    skip_duplicate: bool = False
    """Add no face if the subject already has this very file."""


class VerifyRequest(PhotoRequest):
    photo_fields = ("image", "reference")

    subject: Name | None = None
    """Who the photo is said to show. Send this or `reference`."""
    reference: Photo | None = None
    """A second photo to compare with. It is not stored."""
    collection: CollectionName = DEFAULT_COLLECTION
    false_match_rate: FalseMatchRate | None = None
    """The share of impostors that may pass. By default the collection's."""
    face_index: FaceIndex | None = None
    """Which face of `image` to verify, after `multiple_faces`."""
    reference_face_index: FaceIndex | None = None
    """Which face of `reference` to compare with."""

    @model_validator(mode="after")
    def _one_claim(self) -> Self:
        if (self.subject is None) == (self.reference is None):
            raise ValueError("send either `subject` or a second photo `reference`, and not both")
        return self


class Match(Answer):
    subject: Name
    subject_id: Id
    score: Score


class Enrollment(Answer):
    subject: Name
    subject_id: Id
    face_id: Id
    face: Face
    duplicate: bool = Field(examples=[False])
    """With `skip_duplicate`: the subject had this photo already, as `face_id`."""
    also_matches: list[Match] = Field(examples=[[]])
    """Other subjects whom this face matches. It may be one person under two names."""


class IdentifiedFace(Face):
    match: Match | None
    """Null for an unknown person."""
    candidates: list[Match]
    """The best `top_k` subjects, whether or not they reach the threshold."""
    near_ties: list[Match] = Field(examples=[[]])
    """Other subjects that pass too, such as one person under two names."""
    threshold: float = Field(examples=[0.5])
    """The least score that gives a name."""


class Identification(Answer):
    model: ModelId
    faces: list[IdentifiedFace]
    """Largest first. Empty where the photo has none."""


class Verification(Answer):
    model: ModelId
    match: bool
    score: Score
    threshold: float = Field(examples=[0.5])
    """The least score that matches."""
    face: Face
    subject_id: Id | None
    """Null where a reference photo was compared."""
    reference_face: Face | None
    """The face of the reference photo, if one was sent."""


class Detection(Answer):
    model: ModelId
    faces: list[Face]
    """Largest first."""
