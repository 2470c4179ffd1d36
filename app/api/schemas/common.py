"""Shapes that several routes share."""

from typing import Annotated, Any

from pydantic import BeforeValidator, Field

from app.http.schemas import Answer, Box
from app.service.values import HIGHEST_RATES, LOWEST_RATE, METADATA_BYTES, NAME_LENGTH

Id = Annotated[str, Field(examples=["0b7e3a5c-52d1-4c86-9f0e-6d1f2a8c4e37"])]
ModelId = Annotated[str, Field(description="The id of the model that decided.")]
Name = Annotated[
    str,
    Field(
        # Checked after normalisation, by the use case.
        json_schema_extra={"minLength": 1, "maxLength": NAME_LENGTH},
        examples=["Grace Hopper"],
    ),
]
CollectionName = Annotated[str, Field(examples=["default"])]
Metadata = Annotated[
    dict[str, Any],
    Field(
        description=f"Any JSON object of up to {METADATA_BYTES} bytes.", examples=[{"badge": 1906}]
    ),
]
Score = Annotated[
    float,
    Field(
        description="From 0 to 1. Two different people score 0.5 once in 10,000 comparisons, "
        "and 0.6 once in a million.",
        examples=[0.7412],
    ),
]
FalseMatchRate = Annotated[float, Field(ge=LOWEST_RATE, le=HIGHEST_RATES["false_match_rate"])]
FalseNameRate = Annotated[float, Field(ge=LOWEST_RATE, le=HIGHEST_RATES["false_name_rate"])]
NextCursor = Annotated[
    str | None,
    BeforeValidator(lambda number: None if number is None else str(number)),
    Field(description="Pass it as `cursor` for the next page. Null on the last."),
]


def file_of(media_type: str) -> dict[int | str, dict[str, Any]]:
    """For a route's `responses`: the answer is a file."""
    return {200: {"content": {media_type: {"schema": {"type": "string", "format": "binary"}}}}}


class Point(Answer):
    x: float
    y: float


class Landmarks(Answer):
    """Right and left are the person's own."""

    right_eye: Point
    left_eye: Point
    nose: Point
    right_mouth: Point
    left_mouth: Point


class Occlusion(Answer):
    kind: str = Field(examples=["none"])
    """`none`, `mask`, `sunglasses`, or a kind that your own model adds."""
    strength: float
    """From 0 to 1."""


class Quality(Answer):
    size: float = Field(examples=[186.2])
    """The face's width in pixels."""
    sharpness: float = Field(examples=[0.92])
    """From 0 to 1, where 1 is best."""
    exposure: float = Field(examples=[0.52])
    """The face's brightness, from 0 (black) to 1 (white)."""
    pose: float = Field(examples=[0.95])
    """From 0 to 1, where 1 faces the camera."""
    yaw: float
    """Degrees that the head is turned."""
    roll: float
    """Degrees that the head is tilted in the photo."""
    problem: str | None = Field(examples=[None])
    """Why this face could not be enrolled."""


class Face(Answer):
    box: Box
    landmarks: Landmarks
    confidence: float = Field(examples=[0.94])
    """How sure the detector is that this is a face."""
    occlusion: Occlusion
    quality: Quality
