"""The views that training makes of one photo: as enrolment sees it, covered, and spoiled."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from enum import StrEnum

import numpy as np
from numpy.random import Generator

from core.arrays import Floats, Pixels
from core.augment.cameras import retaken
from core.augment.degrade import FLAWS, degrade
from core.augment.occlusions import draw_occlusion
from core.data.samples import CLEAR
from core.detection.detector import Detector
from core.detection.realign import Realigner
from core.images.align import FACE, align
from core.images.decode import Photo
from core.images.occluded_views import OCCLUDED_VIEWS, twin
from core.images.view import View
from core.scoring.conditions import POOR, UNUSABLE

STAGE = FACE.widened(48, 1.2)
"""The part of a photo that is drawn on: the head, with room to detect it again."""

REPORTED_AS = {"scarf": "mask", "hat": CLEAR}
"""A scarf hides what a mask hides, and a hat hides little that matters. Both get atoms."""

_IN_TURN = ("scarf", POOR, "hat", POOR, UNUSABLE)


class Use(StrEnum):
    GLANCE = "glance"
    """A covered face before it is realigned, which is when its cover has to be told."""
    VIEW = "view"
    MIRROR = "mirror"
    RETAKEN = "retaken"
    """With other surroundings, for features that would match those."""


Look = tuple[str, str, View]
"""A condition, a `Use` or the kind of a twin, and the view."""


@dataclass(frozen=True)
class Studio:
    detector: Detector | None
    """Finds each altered face anew, as in service. Without one, landmarks are jittered."""
    realigners: Mapping[str, Realigner]
    twins: bool

    def looks(self, view: View, condition: str, number: int) -> Iterator[Look]:
        """The same for the same photo and `number`. Only clear photos are drawn on."""
        rng = np.random.default_rng([1, number])
        yield from self._both_ways(view, condition, glance=condition != CLEAR)
        if condition != CLEAR:
            return
        for kind in OCCLUDED_VIEWS if self.twins else ():
            yield CLEAR, kind, twin(View(view.photo, view.landmarks, mirrored=True), kind)
        stage = align(view.photo, view.landmarks, STAGE)
        for kind in ("mask", "sunglasses", _IN_TURN[number // 2 % len(_IN_TURN)]):
            if kind == UNUSABLE:
                yield UNUSABLE, Use.VIEW, self._hopeless(view, stage, rng)
                continue
            if kind == POOR:
                seen = self._found(*_spoiled(stage, 0.7, 1.7, rng), rng)
            else:
                seen, _ = self.covered(stage, kind, rng)
            if seen:
                yield from self._both_ways(seen, kind, glance=kind == "scarf" or number % 4 < 2)
        if self.detector is None:
            other = np.random.default_rng([2, number])
            pixels, landmarks = retaken(view.photo, view.landmarks, other)
            yield CLEAR, Use.RETAKEN, View(Photo.from_pixels(pixels), landmarks)

    def covered(self, stage: Pixels, kind: str, rng: Generator) -> tuple[View | None, Floats]:
        """The face as found under a drawn cover, and its true landmarks.

        A slight flaw over both keeps the drawing from being crisper than the face.
        """
        pixels = draw_occlusion(stage, STAGE.landmarks, kind, rng)
        flaw = FLAWS[rng.integers(len(FLAWS))]
        severity = rng.uniform(0, 0.3) if rng.random() < 0.8 else rng.uniform(0.3, 0.7)
        pixels, landmarks = degrade(pixels, STAGE.landmarks, flaw, severity, rng)
        return self._found(pixels, landmarks, rng), landmarks

    def _both_ways(self, view: View, condition: str, glance: bool) -> Iterator[Look]:
        landmarks = view.landmarks
        if realign := self.realigners.get(REPORTED_AS.get(condition, condition)):
            if glance:
                yield condition, Use.GLANCE, view
            landmarks = realign(view.photo, landmarks)
        yield condition, Use.VIEW, View(view.photo, landmarks)
        yield condition, Use.MIRROR, View(view.photo, landmarks, mirrored=True)

    def _hopeless(self, view: View, stage: Pixels, rng: Generator) -> View:
        """A face past recognising, or a patch of the photo beside the face."""
        pixels, landmarks = _spoiled(stage, 2.6, 4, rng)
        if rng.random() >= 0.5:
            return self._found(pixels, landmarks, rng) or View(Photo.from_pixels(pixels), landmarks)
        points = view.landmarks @ np.array([1, 1j])
        turn = np.exp(1j * rng.uniform(0, 6.28)) * rng.uniform(0.3, 0.7)
        step = np.exp(1j * rng.uniform(0, 6.28)) * rng.uniform(1.2, 2.2)
        points = points.mean() + (points - points.mean()) * turn + step * abs(points[1] - points[0])
        return View(view.photo, np.column_stack([points.real, points.imag]))

    def _found(self, pixels: Pixels, landmarks: Floats, rng: Generator) -> View | None:
        photo = Photo.from_pixels(pixels)
        eyes_apart = float(np.linalg.norm(landmarks[0] - landmarks[1]))
        if self.detector is None:
            return View(photo, landmarks + rng.normal(0, 0.05 * eyes_apart, landmarks.shape))
        for face in self.detector.detect(photo):
            if np.linalg.norm((face.landmarks - landmarks).mean(axis=0)) < eyes_apart:
                return View(photo, face.landmarks)
        return None


def _spoiled(stage: Pixels, least: float, most: float, rng: Generator) -> tuple[Pixels, Floats]:
    flaw = FLAWS[rng.integers(len(FLAWS))]
    return degrade(stage, STAGE.landmarks, flaw, rng.uniform(least, most), rng)
