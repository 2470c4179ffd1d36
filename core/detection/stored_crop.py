"""The crop that a gallery keeps of each face: one head, with everyone else blanked out."""

from collections.abc import Sequence

import numpy as np

from core.arrays import Floats
from core.detection.detector import Box, Face
from core.images.align import FACE, HEAD, align
from core.images.decode import Photo, encode_jpeg
from core.images.geometry import inverse

_BOX = Box(70, 62, 100, 132)
"""Where the face is in a stored crop."""
_BLANK = 128


def stored_crop(photo: Photo, face: Face, bystanders: Sequence[Face]) -> bytes:
    crop = align(photo, face.landmarks, HEAD)
    if bystanders:
        to_photo = inverse(HEAD.from_photo(face.landmarks))
        own = _reach(face, to_photo)
        others = np.min([_reach(other, to_photo) for other in bystanders], axis=0)
        # A bystander's whole head is blanked, except where the person's own face covers it.
        crop[(others < 1.6) & (own > np.minimum(others, 1))] = _BLANK
    return encode_jpeg(crop)


def face_in_crop(detected: Sequence[Face]) -> tuple[Face, list[Face]]:
    """The person of a stored crop, whether or not a detector found them, and any others."""
    found = (face for face in detected if _is_at_centre(face))
    face = next(found, Face(_BOX, HEAD.landmarks, 0))
    return face, [other for other in detected if not _is_at_centre(other)]


def _is_at_centre(face: Face) -> bool:
    return face.box.overlap(_BOX) > 0.5


def _reach(face: Face, to_photo: Floats) -> Floats:
    """How far each pixel of a stored crop is from the middle of a face: 1 on its outline."""
    (a, b, x), (c, d, y), _ = FACE.from_photo(face.landmarks) @ to_photo
    rows, columns = np.ogrid[: HEAD.height, : HEAD.width]
    across, down = a * columns + (b * rows + x - 56), c * columns + (d * rows + y - 62)
    return np.asarray(np.sqrt((across / 44) ** 2 + (down / 58) ** 2))
