"""A face found in a photo, as it is answered and stored."""

from pydantic import BaseModel, ConfigDict, Field

from core.detection.detector import LANDMARK_NAMES, Face
from core.pipeline.engine import Assessment


class _Part(BaseModel):
    model_config = ConfigDict(
        frozen=True, from_attributes=True, allow_inf_nan=False, use_attribute_docstrings=True
    )


class Box(_Part):
    """A rectangle, in pixels of the photo as an image viewer shows it."""

    x: float = Field(examples=[168.4])
    y: float = Field(examples=[104.9])
    width: float = Field(examples=[186.2])
    height: float = Field(examples=[231.7])


class Point(_Part):
    x: float
    y: float


class Landmarks(_Part):
    """Five points of the face. Right and left are the person's own, not the viewer's."""

    right_eye: Point
    left_eye: Point
    nose: Point
    right_mouth: Point
    left_mouth: Point


class Occlusion(_Part):
    kind: str = Field(examples=["none"])
    """`none`, `mask`, `sunglasses`, or a kind that your own model adds."""
    strength: float
    """From 0 to 1."""


class Quality(_Part):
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


class FaceDescription(_Part):
    box: Box
    landmarks: Landmarks
    confidence: float = Field(examples=[0.94])
    """How sure the detector is that this is a face."""
    occlusion: Occlusion
    quality: Quality


class FaceChoice(_Part):
    index: int
    """Send it as `face_index` to pick this face."""
    box: Box
    confidence: float


def describe_face(seen: Assessment) -> FaceDescription:
    """Returns a face's description, with each number rounded to its meaningful precision."""
    face, quality = seen.face, seen.quality
    points = zip(LANDMARK_NAMES, face.landmarks.tolist(), strict=True)
    measures = ("size", "sharpness", "exposure", "pose", "yaw", "roll")
    return FaceDescription.model_validate(
        {
            "box": _box(face),
            "landmarks": {name: {"x": round(x, 1), "y": round(y, 1)} for name, (x, y) in points},
            "confidence": round(float(face.confidence), 4),
            "occlusion": {
                "kind": seen.occlusion.kind,
                "strength": round(seen.occlusion.strength, 3),
            },
            "quality": {name: round(float(getattr(quality, name)), 3) for name in measures}
            | {"problem": quality.problem},
        }
    )


def describe_choice(index: int, face: Face) -> FaceChoice:
    return FaceChoice(index=index, box=_box(face), confidence=round(float(face.confidence), 4))


def _box(face: Face) -> Box:
    return Box(**{name: round(float(value), 1) for name, value in vars(face.box).items()})
