"""What the use cases want of a photo and the faces found in it.

A task may be sent to a photo process, so it and its result are plain values that can be pickled.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from typing import NamedTuple, TypeVar

from app.service.photos.face_choice import matching_face, no_face, pick_face
from app.service.photos.face_description import (
    FaceChoice,
    FaceDescription,
    describe_choice,
    describe_face,
)
from core.detection.detector import Face
from core.detection.id_cards import without_lines
from core.detection.stored_crop import stored_crop
from core.images.decode import Photo
from core.pipeline.engine import Assessment, Engine, Enrolment, Probe

Assessed = TypeVar("Assessed", bound=Assessment)
FaceTest = Callable[[FaceDescription], bool]

MOST_CROPS = 20
"""Of a crowd, only the largest faces can be kept as visitors."""


@dataclass(frozen=True)
class FaceFilter:
    """Which of a photo's faces are answered."""

    max_faces: int | None = None
    min_confidence: float = 0
    min_face_size: float = 0
    keep: FaceTest | None = None

    def apply(
        self, describe: Callable[[list[Face]], list[Assessed]], found: list[Face]
    ) -> list[tuple[Face, Assessed]]:
        """The largest that pass. Those past `max_faces` are described only if one fails `keep`."""
        faces = [
            face
            for face in found
            if face.confidence >= self.min_confidence and face.box.width >= self.min_face_size
        ]
        limit, keep = self.max_faces, self.keep
        kept: list[tuple[Face, Assessed]] = []
        for batch in (faces[:limit], faces[limit:]) if limit else (faces,):
            if len(kept) != limit:
                described = zip(batch, describe(batch), strict=True)
                kept += [pair for pair in described if not keep or keep(describe_face(pair[1]))]
        return kept[:limit]


@dataclass(frozen=True)
class AssessFaces:
    wanted: FaceFilter

    def __call__(self, engine: Engine, photo: Photo, found: list[Face]) -> list[Assessment]:
        return [one for _, one in self.wanted.apply(partial(engine.assess, photo), found)]


@dataclass(frozen=True)
class DescribeFaces:
    wanted: FaceFilter
    with_crops: bool
    """Whether each usable face is also cut out, to be kept if it turns out to be unknown."""

    def __call__(
        self, engine: Engine, photo: Photo, found: list[Face]
    ) -> list[tuple[Probe, bytes | None]]:
        described: list[tuple[Probe, bytes | None]] = []
        for face, probe in self.wanted.apply(partial(engine.describe, photo), found):
            crop = None
            if self.with_crops and len(described) < MOST_CROPS and not probe.quality.problem:
                others = [other for other in found if other is not face]
                crop = stored_crop(without_lines(photo, probe.face), probe.face, others)
            described.append((probe, crop))
        return described


@dataclass(frozen=True)
class DescribeClaimants:
    """The dominant or chosen face, or every face."""

    face_index: int | None
    every_face: bool

    def __call__(self, engine: Engine, photo: Photo, found: list[Face]) -> list[Probe]:
        if not found:
            raise no_face("image")
        chosen = found if self.every_face else [pick_face(found, self.face_index)]
        return engine.describe(photo, chosen)


@dataclass(frozen=True)
class MakeReference:
    face_index: int | None

    def __call__(self, engine: Engine, photo: Photo, found: list[Face]) -> Enrolment:
        return engine.enrol(photo, pick_face(found, self.face_index, "reference"))


class ChosenFace(NamedTuple):
    enrolment: Enrolment
    face_index: int
    other_faces: list[FaceChoice]


@dataclass(frozen=True)
class EnrolFace:
    face_index: int | None
    own: list[bytes]
    """The subject's templates so far. Of a group, the face that matches them is taken."""
    field: str = "image"

    def __call__(self, engine: Engine, photo: Photo, found: list[Face]) -> ChosenFace:
        group = engine.describe(photo, found) if self._goes_by_likeness(found) else []
        chosen = self.choose(engine, found, group)
        others: Sequence[Assessment] = group[:chosen] + group[chosen + 1 :]
        if not group:
            others = engine.assess(photo, found[:chosen] + found[chosen + 1 :])
        enrolment = engine.enrol(photo, found[chosen], found)
        return ChosenFace(enrolment, chosen, usable_others(found, chosen, others))

    def choose(self, engine: Engine, found: list[Face], group: list[Probe]) -> int:
        """The index of the face to enrol. `group` describes `found`, where likeness decides."""
        by_likeness = self._goes_by_likeness(found)
        matching = matching_face(engine.matcher, found, group, self.own) if by_likeness else None
        return found.index(matching or pick_face(found, self.face_index, self.field))

    def _goes_by_likeness(self, found: list[Face]) -> bool:
        return len(found) > 1 and bool(self.own) and self.face_index is None


def usable_others(found: list[Face], chosen: int, others: Sequence[Assessment]) -> list[FaceChoice]:
    """`others` assesses all of `found` but the chosen one."""
    numbers = [number for number in range(len(found)) if number != chosen]
    return [
        describe_choice(number, found[number])
        for number, other in zip(numbers, others, strict=True)
        if not other.quality.problem
    ]
