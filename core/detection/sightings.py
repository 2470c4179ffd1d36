"""What the detectors share: views of a whole photo, and one list of faces from many sightings.

A sighting is a `Face` as one view shows it. The same face may be sighted in several views, and
some sightings are of no face at all.
"""

from collections.abc import Iterable, Sequence
from dataclasses import replace

import numpy as np

from core.arrays import Floats, Pixels
from core.detection.detector import Box, Face
from core.errors import ImageTooLargeError
from core.images.decode import Photo
from core.images.geometry import corners, resize, rotation, shift, transform

MAX_FACES = 220
"""Every face costs a run of the embedding network, so a photo with more is refused."""
MAX_FACES_IF_SLOW = 50
"""The limit for a photo that takes over half of the effort allowed for decoding."""
SAME_FACE = 0.6
"""The overlap from which two boxes are taken to hold one face."""


def whole_view(photo: Photo, scale: float, turn: float, border: int = 0) -> tuple[Pixels, Floats]:
    """The photo scaled, turned clockwise by `turn` degrees and framed by `border` black pixels.

    Also gives the transform from that view back to the photo.
    """
    to_view = rotation(turn) @ resize(scale)
    outline = transform(to_view, corners(photo.width, photo.height))
    to_view = shift(*(border - 0.5 - outline.min(axis=0))) @ to_view
    width, height = (max(1, round(extent)) + 2 * border for extent in np.ptp(outline, axis=0))
    return photo.warp(to_view, width, height), np.linalg.inv(to_view)


def face_view(photo: Photo, face: Face, span: float, widest: int) -> tuple[Pixels, Floats]:
    """A square of `span` face widths around the face, and the transform back to the photo.

    It has the photo's own pixels, unless the face must be reduced to be `widest` pixels wide.
    """
    scale = min(1, widest / face.box.width)
    side = round(span * face.box.width * scale)
    to_view = shift(*np.round(side / 2 - face.box.centre * scale)) @ resize(scale)
    return photo.warp(to_view, side, side), np.linalg.inv(to_view)


def moved(face: Face, matrix: Floats) -> Face:
    """The face after a similarity transform. Its box keeps level with the new image's edges."""
    box = face.box
    # The box stands for the oval inside it, whose extent a slanting turn hardly changes.
    width, height = np.hypot(*(matrix[:2, :2] * [box.width, box.height]).T).tolist()
    x, y = (transform(matrix, box.centre - 0.5) + 0.5).tolist()
    box = Box(x - width / 2, y - height / 2, width, height)
    return replace(face, box=box, landmarks=transform(matrix, face.landmarks))


def best_confidence(faces: Iterable[Face]) -> float:
    return max((face.confidence for face in faces), default=0)


def distinct(sightings: Iterable[Face], known: Sequence[Face] = ()) -> list[Face]:
    """The most confident sighting of each face that is not yet `known`, most confident first."""
    kept = list(known)
    for face in sorted(sightings, key=lambda face: -face.confidence):
        if all(face.box.overlap(other.box) < SAME_FACE for other in kept):
            kept.append(face)
    return kept[len(known) :]


def largest_first(faces: Iterable[Face], photo: Photo) -> list[Face]:
    """The faces as a detector reports them, each box cut to the photo's edges."""
    frame = Box(0, 0, photo.width, photo.height)
    visible = (replace(face, box=face.box.within(frame)) for face in faces)
    return sorted((face for face in visible if face.box.area), key=lambda face: -face.box.area)


def face_limit(photo: Photo) -> int:
    return MAX_FACES_IF_SLOW if photo.effort > 0.5 else MAX_FACES


def check_face_count(photo: Photo, count: int) -> None:
    if count > (limit := face_limit(photo)):
        raise ImageTooLargeError(
            f"The photo shows more than {limit} faces, which is the limit"
            + (
                " for so large a file. Send a smaller copy."
                if limit < MAX_FACES
                else ". Cut it into parts."
            )
        )
