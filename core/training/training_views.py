"""The views that training makes of one photo: as it is, occluded, degraded and retaken."""

import zlib
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from numpy.random import Generator

from core.arrays import Floats, Pixels
from core.data.captured import LabelledViews, Variation
from core.data.reader import labelled_face
from core.data.samples import CLEAR, Sample
from core.detection.detector import Detector
from core.images.align import FACE, align
from core.images.decode import Photo
from core.images.view import View
from core.scoring.conditions import POOR, UNUSABLE
from core.training.augment.cameras import retaken
from core.training.augment.degrade import FLAWS, degrade
from core.training.augment.non_faces import NON_FACES, non_face
from core.training.augment.occlusions import draw_occlusion

SURROUNDINGS = FACE.widened(48, 1.2)
"""The part of a photo that is drawn on: the head, with room to detect it again."""

RETAKEN = "retaken"
"""The label of a clear face with another backdrop, light or crop."""
REPORTED_AS = {"scarf": "mask", "hat": CLEAR, RETAKEN: CLEAR}
"""The condition reported for each label. Scarves and hats still get atoms of their own."""


@dataclass(frozen=True)
class Augmenter:
    """Makes training views, always the same ones for a photo. Only clear photos are altered."""

    detector: Detector
    detects_again: bool
    """Whether each altered face is detected anew, as in service, or its landmarks are jittered."""

    def for_templates(self, retakes: bool) -> Variation:
        """Returns the views that the projection, the atoms and the thresholds are fitted to."""

        def views(sample: Sample, data: bytes) -> LabelledViews:
            for view, head, rng in self._as_it_is(data, seed=1):
                yield sample.condition, view
                if sample.condition == CLEAR:
                    third = str(rng.choice(["scarf", "hat", POOR, POOR]))
                    yield from self._altered(head, ("mask", "sunglasses", third), rng)
                    if retakes:
                        yield from self._retaken([(RETAKEN, view)], rng)

        return Variation(lambda s: f"templates {self.detects_again} {retakes} {s.condition}", views)

    def for_conditions(self) -> Variation:
        """Returns the views for the classifier of conditions, with retakes and non-faces."""

        def views(sample: Sample, data: bytes) -> LabelledViews:
            for view, head, rng in self._as_it_is(data, seed=2):
                yield sample.condition, view
                if sample.condition == CLEAR:
                    third = str(rng.choice(["scarf", "hat", POOR, POOR]))
                    altered = list(self._altered(head, ("mask", "sunglasses", third), rng))
                    yield from altered[1:] if rng.random() < 0.5 else altered[::2]
                    yield from self._retaken([(RETAKEN, view), (RETAKEN, view)], rng)
                    if worn := altered[rng.integers(2) :][:1]:
                        yield from self._retaken(worn, rng)
                    yield UNUSABLE, self._unusable(view, head, rng)

        return Variation(lambda s: f"conditions {self.detects_again} {s.condition}", views)

    def occluded(self, head: Pixels, kind: str, rng: Generator) -> tuple[View | None, Floats]:
        """Returns the face as detected under a drawn occlusion, and its true landmarks.

        The result is slightly degraded, so that the drawing is no sharper than the face.
        """
        pixels = draw_occlusion(head, SURROUNDINGS.landmarks, kind, rng)
        least, most = (0, 0.3) if rng.random() < 0.8 else (0.3, 0.7)
        pixels, landmarks = _degraded(pixels, least, most, rng)
        return self._found(pixels, landmarks, rng), landmarks

    def _as_it_is(self, data: bytes, seed: int) -> Iterator[tuple[View, Pixels, Generator]]:
        """Yields the face, its surroundings and a per-photo generator, if a face is found."""
        if found := labelled_face(self.detector, data):
            view = View(found[0], found[1].landmarks)
            rng = np.random.default_rng([seed, zlib.crc32(data)])
            yield view, align(view.photo, view.landmarks, SURROUNDINGS), rng

    def _altered(self, head: Pixels, kinds: tuple[str, ...], rng: Generator) -> LabelledViews:
        for kind in kinds:
            if kind == POOR:
                seen = self._found(*_degraded(head, 0.7, 1.7, rng), rng)
            else:
                seen, _ = self.occluded(head, kind, rng)
            if seen:
                yield kind, seen

    def _retaken(self, views: LabelledViews, rng: Generator) -> LabelledViews:
        for label, view in views:
            pixels, landmarks = retaken(view.photo, view.landmarks, rng)
            yield label, View(Photo.from_pixels(pixels), landmarks + rng.normal(0, 1, (5, 2)))

    def _unusable(self, view: View, head: Pixels, rng: Generator) -> View:
        """Returns an unrecognisable face, a face-like object, or a patch beside the face."""
        choice = rng.random()
        if choice < 0.85:
            if choice < 0.3:
                pixels, landmarks = _degraded(head, 2.6, 4, rng)
            else:
                kind = "tiles" if rng.random() < 0.4 else str(rng.choice(NON_FACES))
                thing = non_face(head, SURROUNDINGS.landmarks, kind, rng)
                pixels, landmarks = _degraded(thing, 0, 0.5, rng)
            photo = Photo.from_pixels(pixels)
            detected = self.detector.detect(photo) if self.detects_again else []
            return View(photo, detected[0].landmarks if detected else landmarks)
        points = view.landmarks @ np.array([1, 1j])
        turn = np.exp(1j * rng.uniform(0, 6.28)) * rng.uniform(0.3, 0.7)
        step = np.exp(1j * rng.uniform(0, 6.28)) * rng.uniform(1.2, 2.2)
        points = points.mean() + (points - points.mean()) * turn + step * abs(points[1] - points[0])
        return View(view.photo, np.column_stack([points.real, points.imag]))

    def _found(self, pixels: Pixels, landmarks: Floats, rng: Generator) -> View | None:
        photo = Photo.from_pixels(pixels)
        eyes_apart = float(np.linalg.norm(landmarks[0] - landmarks[1]))
        if not self.detects_again:
            return View(photo, landmarks + rng.normal(0, 0.05 * eyes_apart, landmarks.shape))
        for face in self.detector.detect(photo):
            if np.linalg.norm((face.landmarks - landmarks).mean(axis=0)) < eyes_apart:
                return View(photo, face.landmarks)
        return None


def _degraded(head: Pixels, least: float, most: float, rng: Generator) -> tuple[Pixels, Floats]:
    flaw = FLAWS[rng.integers(len(FLAWS))]
    return degrade(head, SURROUNDINGS.landmarks, flaw, rng.uniform(least, most), rng)
