"""Shapes that several routes share."""

from typing import Annotated, Any

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field

from app.errors import Code
from app.service.values import HIGHEST_RATES, LOWEST_RATE, METADATA_BYTES, NAME_LENGTH


class Answer(BaseModel):
    model_config = ConfigDict(from_attributes=True, use_attribute_docstrings=True)


class Ask(BaseModel):
    # A misspelt `collection` or rate must not pass for the default.
    model_config = ConfigDict(extra="forbid", use_attribute_docstrings=True)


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


class Box(Answer):
    """In pixels of the photo as a viewer shows it."""

    x: float = Field(examples=[168.4])
    y: float = Field(examples=[104.9])
    width: float = Field(examples=[186.2])
    height: float = Field(examples=[231.7])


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


class FaceChoice(Answer):
    index: int
    """Send it as `face_index` to pick this face."""
    box: Box
    confidence: float


class Problem(Answer):
    """An error, after RFC 9457."""

    type: str = "about:blank"
    title: str = Field(examples=["Unprocessable Content"])
    status: int = Field(examples=[422])
    code: Code = Field(examples=[Code.NO_FACE])
    detail: str = Field(examples=["image: no face was found."])
    """What happened and what to do."""
    field: str | None = None
    """The input at fault."""
    faces: list[FaceChoice] | None = None
    """With `multiple_faces`: the faces to choose from, largest first."""
    request_id: str | None = None
