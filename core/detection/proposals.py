"""What the detectors share: cutting views from a photo, and merging proposals into faces.

A *proposal* is a `Face` that one scan has found and that is not yet confirmed. Several scans may
propose the same face, and some proposals are not faces at all.
"""

import math
from collections.abc import Iterable, Sequence
from dataclasses import replace

from core.arrays import Floats, Pixels
from core.detection.detector import Box, Face
from core.errors import ImageTooLargeError
from core.images.decode import Photo
from core.images.geometry import inverse, reframed, resize, rotation, shift, transform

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
    turned = rotation(turn) @ resize(scale)
    to_view, width, height = reframed(turned, photo.width, photo.height, border)
    return photo.warp(to_view, width, height), inverse(to_view)


def face_view(photo: Photo, face: Face, span: float, widest: float) -> tuple[Pixels, Floats]:
    """A square of `span` face widths around the face, and the transform back to the photo.

    It has the photo's own pixels, unless the face must be reduced to be `widest` pixels wide.
    """
    scale = min(1, widest / face.box.width)
    side = round(span * face.box.width * scale)
    x, y = [round(side / 2 - middle * scale) for middle in face.box.centre.tolist()]
    to_view = shift(x, y) @ resize(scale)
    return photo.warp(to_view, side, side), inverse(to_view)


def moved(face: Face, matrix: Floats) -> Face:
    """The face after a similarity transform. Its box keeps level with the new image's edges."""
    box, ((a, b, x), (c, d, y), _) = face.box, matrix.tolist()
    # The box stands for the oval inside it, whose extent a slanting turn hardly changes.
    width = math.hypot(a * box.width, b * box.height)
    height = math.hypot(c * box.width, d * box.height)
    across, down = box.x + (box.width - 1) / 2, box.y + (box.height - 1) / 2
    x, y = x + a * across + b * down, y + c * across + d * down
    box = Box(x - (width - 1) / 2, y - (height - 1) / 2, width, height)
    return Face(box, transform(matrix, face.landmarks), face.confidence, face.lined)


def best_confidence(faces: Iterable[Face]) -> float:
    return max((face.confidence for face in faces), default=0)


def distinct(proposals: Iterable[Face], known: Sequence[Face] = ()) -> list[Face]:
    """The most confident proposal of each face that is not yet `known`, most confident first."""
    kept = list(known)
    for face in sorted(proposals, key=lambda face: -face.confidence):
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
