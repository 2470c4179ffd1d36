"""The crop that a gallery keeps of each face: one head, with everyone else blanked out."""

from collections.abc import Sequence

import numpy as np

from core.arrays import Floats
from core.detection.detector import Box, Face
from core.images.align import FACE, HEAD, align
from core.images.decode import Photo, encode_jpeg
from core.images.geometry import inverse, transform

_BOX = Box(70, 62, 100, 132)
"""Where the face is in a stored crop."""
_BLANK = 128


def stored_crop(photo: Photo, face: Face, bystanders: Sequence[Face]) -> bytes:
    crop = align(photo, face.landmarks, HEAD)
    if bystanders:
        to_photo = inverse(HEAD.from_photo(face.landmarks))
        points = transform(to_photo, np.indices(crop.shape[1::-1], float).T)
        own = _reach(points, face)
        others = np.min([_reach(points, other) for other in bystanders], axis=0)
        # A bystander's whole head goes, except where it is hidden behind the person's own face.
        crop = np.where(((others < 1.6) & (own > np.minimum(others, 1)))[..., None], _BLANK, crop)
    return encode_jpeg(crop.astype(np.uint8))


def face_in_crop(detected: Sequence[Face]) -> tuple[Face, list[Face]]:
    """The person of a stored crop, whether or not a detector found them, and any others."""
    found = (face for face in detected if _is_at_centre(face))
    face = next(found, Face(_BOX, HEAD.landmarks, 0))
    return face, [other for other in detected if not _is_at_centre(other)]


def _is_at_centre(face: Face) -> bool:
    return face.box.overlap(_BOX) > 0.5


def _reach(points: Floats, face: Face) -> Floats:
    """How far each point is from the middle of a face: 1 on its outline."""
    in_face = transform(FACE.from_photo(face.landmarks), points)
    return np.asarray(np.linalg.norm((in_face - [56, 62]) / [44, 58], axis=-1))
