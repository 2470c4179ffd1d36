"""Finding faces with no network: OpenCV's Viola-Jones cascade, then the landmark regressor."""

import threading
from dataclasses import dataclass
from pathlib import Path

import cv2
import numpy as np

from core.arrays import Floats
from core.detection.detector import Box, Face
from core.detection.landmarks import CONTEXT, LandmarkRegressor
from core.images.align import FACE, align, grey
from core.images.decode import WORKING_SIDE, Photo
from core.images.geometry import corners, resize, rotation, shift, transform

MIN_CONFIDENCE = 0.5
UPRIGHT = 0.95
"""A confidence past which no other way up is tried."""
SMALLEST_FACE = 36
"""In pixels of the photo. Texture features say little about a smaller one."""
CLOSE_UP_SIDE = 56
FINE_SIDE = 1600

_CASCADE = Path(cv2.__file__).parent / "data" / "haarcascade_frontalface_alt2.xml"
_WINDOW = 20
_TURNS = (90, 270, 180, 25, -25)
_OUTLINE = np.array([[17.0, 14], [95, 14], [95, 116], [17, 116]])
"""The box that is reported, in `FACE`: from the forehead to the chin."""


class Cascade(threading.local):
    """Boxes that may hold a face. Each thread gets its own, since OpenCV's keeps state."""

    def __init__(self) -> None:
        self._classifier = cv2.CascadeClassifier(str(_CASCADE))

    def scan(self, photo: Photo, turn: float = 0, side: int = WORKING_SIDE) -> list[Floats]:
        """For each box, the transform from the unit square to its place in the photo.

        A second, coarse look with a border finds a face that fills the frame.
        """
        longer = max(photo.width, photo.height)
        scale = min(_WINDOW / SMALLEST_FACE, side / longer)
        return self._look(photo, turn, scale, 0) + self._look(
            photo, turn, CLOSE_UP_SIDE / longer, CLOSE_UP_SIDE // 5
        )

    def _look(self, photo: Photo, turn: float, scale: float, border: int) -> list[Floats]:
        view = rotation(turn) @ resize(scale)
        outline = transform(view, corners(photo.width, photo.height))
        view = shift(*(border - 0.5 - outline.min(axis=0))) @ view
        width, height = (max(1, round(extent)) + 2 * border for extent in np.ptp(outline, axis=0))
        # The cascade is lax here, because the regressor turns down what is no face.
        boxes = self._classifier.detectMultiScale(grey(photo.warp(view, width, height)), 1.15, 1)
        back = np.linalg.inv(view)
        ordered = sorted(tuple(box) for box in boxes)  # OpenCV's order varies with its threads
        return [back @ shift(x - 0.5, y - 0.5) @ np.diag([w, h, 1.0]) for x, y, w, h in ordered]


@dataclass(frozen=True)
class ViolaJones:
    """Finds frontal faces, whichever way up the photo is."""

    cascade: Cascade
    regressor: LandmarkRegressor

    @classmethod
    def open(cls) -> "ViolaJones":
        return cls(Cascade(), LandmarkRegressor.load())

    def detect(self, photo: Photo) -> list[Face]:
        turn, faces = 0, self._confirmed(photo, self.cascade.scan(photo))
        for other in _TURNS:
            if _best(faces) >= UPRIGHT:
                break
            turned = self._confirmed(photo, self.cascade.scan(photo, other))
            if _best(turned) > _best(faces):
                turn, faces = other, turned

        longer = max(photo.width, photo.height)
        narrowest = min((face.box.width for face in faces), default=0) * WORKING_SIDE / longer
        if longer * _WINDOW / SMALLEST_FACE > 1.25 * WORKING_SIDE and narrowest < 1.5 * _WINDOW:
            faces += self._confirmed(photo, self.cascade.scan(photo, turn, FINE_SIDE))

        distinct: list[Face] = []
        for face in sorted(faces, key=lambda face: -face.confidence):
            if face.box.area and all(face.box.overlap(other.box) < 0.6 for other in distinct):
                distinct.append(face)
        return sorted(distinct, key=lambda face: -face.box.area)

    def _confirmed(self, photo: Photo, boxes: list[Floats]) -> list[Face]:
        faces: list[Face] = []
        for box in boxes:
            guess = transform(box, self.regressor.in_box)
            if any(face.confidence >= UPRIGHT and _near(guess, face.landmarks) for face in faces):
                continue
            to_context = CONTEXT.from_photo(guess)
            crop = grey(align(photo, guess, CONTEXT))
            points, confidence = self.regressor.refine(crop, transform(to_context, guess))
            if confidence >= MIN_CONFIDENCE:
                landmarks = transform(np.linalg.inv(to_context), points)
                faces.append(Face(_box(landmarks, photo), landmarks, confidence))
        return faces


def _best(faces: list[Face]) -> float:
    return max((face.confidence for face in faces), default=0)


def _near(guess: Floats, landmarks: Floats) -> bool:
    return bool(np.abs(guess - landmarks).max() < np.ptp(landmarks, axis=0).max() / 2)


def _box(landmarks: Floats, photo: Photo) -> Box:
    """From the landmarks, which are steadier than the cascade's boxes."""
    outline = transform(np.linalg.inv(FACE.from_photo(landmarks)), _OUTLINE) + 0.5
    middles = (outline + np.roll(outline, 1, axis=0)) / 2
    box = Box(*middles.min(axis=0).tolist(), *np.ptp(middles, axis=0).tolist())
    return box.within(Box(0, 0, photo.width, photo.height))
