"""Finding every face with a network, whatever its size and whichever way up the photo is."""

from dataclasses import dataclass
from typing import Protocol

import numpy as np

from core.arrays import Floats, Pixels
from core.detection.detector import Box, Face
from core.images.align import FACE, align
from core.images.decode import WORKING_SIDE, Photo
from core.images.geometry import corners, resize, rotation, shift, transform

WORTH_A_LOOK = 0.6
FAINT = 0.2
"""Worth a look where faces are hard to see: tiny in a large photo, or covered in a tight crop."""
MIN_CONFIDENCE = 0.7
"""What a face must reach, as first found or in its close-up."""
SURE = 0.82
"""A confidence that needs no close-up to confirm it."""
UPRIGHT = 0.9
"""A confidence that YuNet gives to most upright faces and hardly ever to one on its head."""
COARSE_SIDE = 160
ENLARGED_SIDE = 224
FINE_SIDE = 1920
SMALL_FACE = 28
"""Faces narrower than this at the working size suggest that smaller ones were missed."""

_CLOSE_UP = FACE.widened(24, 0.8)
_MIRRORED_ORDER = [1, 0, 2, 4, 3]


class Network(Protocol):
    """One pass of a detection network. The thresholds here assume YuNet's confidence scale."""

    def __call__(self, image: Pixels, min_confidence: float) -> list[Face]:
        """The roughly upright faces in an RGB image of any size, most confident first."""


@dataclass(frozen=True)
class NetworkSearch:
    """Runs the network on as few views of a photo as it takes, then looks at each face again."""

    network: Network

    def detect(self, photo: Photo) -> list[Face]:
        turn, faces = self._upright(photo)
        longer = max(photo.width, photo.height)
        narrowest = min((face.box.width for face in faces), default=0) * WORKING_SIDE / longer
        if longer > 1.25 * WORKING_SIDE and narrowest < SMALL_FACE:
            faces = _distinct(faces + self._look(photo, min(longer, FINE_SIDE), turn, FAINT))
        elif longer < ENLARGED_SIDE and not faces:
            faces = self._look(photo, ENLARGED_SIDE, turn, FAINT)

        frame = Box(0, 0, photo.width, photo.height)
        confirmed = (self._look_closely(photo, face) for face in faces)
        visible = [Face(f.box.within(frame), f.landmarks, f.confidence) for f in confirmed if f]
        return sorted((f for f in visible if f.box.area), key=lambda face: -face.box.area)

    def _upright(self, photo: Photo) -> tuple[int, list[Face]]:
        """The turn that stands the photo up, and the faces seen that way.

        Covered faces score low any way up, so a turn must win clearly or be sure of itself.
        """
        turn, faces = 0, self._scan(photo, 0)
        as_given = _best(faces)
        for other in (90, 270, 180):
            if _best(faces) >= UPRIGHT:
                break
            turned = self._scan(photo, other)
            sure = _best(turned) >= max(UPRIGHT, as_given + 0.02)
            clear_win = other != 180 and _best(turned) >= max(SURE, as_given + 0.12, _best(faces))
            if sure or clear_win:
                turn, faces = other, turned
        return turn, faces

    def _scan(self, photo: Photo, turn: int) -> list[Face]:
        """At the working size, and coarsely too if a face could be too large for that."""
        side = min(max(photo.width, photo.height, 64), WORKING_SIDE)
        faces = self._look(photo, side, turn)
        if side > 2 * COARSE_SIDE:
            coarse = self._look(photo, COARSE_SIDE, turn)
            large = max(photo.width, photo.height) * 200 / side
            faces = _distinct(faces + [face for face in coarse if face.box.width > large])
        return faces

    def _look(self, photo: Photo, side: int, turn: int, least: float = WORTH_A_LOOK) -> list[Face]:
        """The faces in a view whose longer side is `side`, turned by `turn` degrees."""
        view = rotation(turn) @ resize(side / max(photo.width, photo.height))
        outline = transform(view, corners(photo.width, photo.height))
        view = shift(*(-0.5 - outline.min(axis=0))) @ view
        width, height = (max(1, round(extent)) for extent in np.ptp(outline, axis=0))
        faces = self.network(photo.warp(view, width, height), least)
        return [_moved(face, np.linalg.inv(view)) for face in faces]

    def _look_closely(self, photo: Photo, face: Face) -> Face | None:
        """The face with steadier landmarks, or nothing if it does not hold up.

        Landmarks shift by several pixels with a face's size and tilt. Taking them from an upright
        crop of fixed size, and from its mirror image, gives the same ones however it was found.
        """
        crop = align(photo, face.landmarks, _CLOSE_UP)
        middle = np.array([_CLOSE_UP.width, _CLOSE_UP.height]) / 2
        sightings, confidence = [], face.confidence
        for mirrored in (False, True):
            found = self.network(crop[:, ::-1] if mirrored else crop, WORTH_A_LOOK)
            for seen in found:
                if np.linalg.norm(seen.box.centre - middle) < _CLOSE_UP.width / 5:
                    points = seen.landmarks
                    if mirrored:
                        points = points[_MIRRORED_ORDER] * [-1, 1] + [_CLOSE_UP.width - 1, 0]
                    sightings.append(points)
                    confidence = max(confidence, seen.confidence)
                    break
        if not sightings or confidence < MIN_CONFIDENCE:
            return face if face.confidence >= SURE else None
        to_photo = np.linalg.inv(_CLOSE_UP.from_photo(face.landmarks))
        return Face(face.box, transform(to_photo, np.mean(sightings, axis=0)), confidence)


def _best(faces: list[Face]) -> float:
    return max((face.confidence for face in faces), default=0)


def _distinct(faces: list[Face]) -> list[Face]:
    """One sighting of each face: the most confident."""
    kept: list[Face] = []
    for face in sorted(faces, key=lambda face: -face.confidence):
        if all(face.box.overlap(other.box) < 0.6 for other in kept):
            kept.append(face)
    return kept


def _moved(face: Face, matrix: Floats) -> Face:
    box = face.box
    ends = np.array([[box.x, box.y], [box.x + box.width, box.y + box.height]])
    (left, top), (right, bottom) = np.sort(transform(matrix, ends - 0.5) + 0.5, axis=0).tolist()
    landmarks = transform(matrix, face.landmarks)
    return Face(Box(left, top, right - left, bottom - top), landmarks, face.confidence)
