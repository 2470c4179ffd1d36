"""Crops in which the eyes, nose and mouth of every face fall on the same places."""

from dataclasses import dataclass

import cv2
import numpy as np

from core.arrays import Floats, Pixels
from core.images.decode import Photo
from core.images.geometry import resize, shift, similarity, transform


@dataclass(frozen=True, eq=False)
class Frame:
    """A crop's size, and where it puts the five landmarks."""

    width: int
    height: int
    landmarks: Floats

    def from_photo(self, landmarks: Floats) -> Floats:
        """The transform from a photo with a face at `landmarks` to this frame."""
        return similarity(landmarks, self.landmarks)

    def widened(self, margin: int, scale: float = 1) -> "Frame":
        """This frame with `margin` more pixels on each side, then scaled."""
        return Frame(
            round((self.width + 2 * margin) * scale),
            round((self.height + 2 * margin) * scale),
            transform(resize(scale) @ shift(margin, margin), self.landmarks),
        )


FACE = Frame(
    112,
    112,
    np.array(
        [
            [38.2946, 51.6963],
            [73.5318, 51.5014],
            [56.0252, 71.7366],
            [41.5493, 92.3655],
            [70.7299, 92.2041],
        ]
    ),
)
"""The crop that SFace was trained on. Occlusions and quality are defined in it too."""

MARGIN = 8
MARGINED = FACE.widened(MARGIN)
"""`FACE` with a strip of the backdrop around it."""

INNER_FACE = np.s_[32:104, 24:88]
"""The part of `FACE` from the brows to the chin, without hair or backdrop."""

MIRRORED_ORDER = [1, 0, 2, 4, 3]
"""Where each landmark goes in a mirror image."""

HEAD = FACE.widened(40, 1.25)
"""The crop that is stored: enough margin to detect and align the face again."""


def align(photo: Photo, landmarks: Floats, frame: Frame = FACE) -> Pixels:
    return photo.warp(frame.from_photo(landmarks), frame.width, frame.height)


def grey(pixels: Pixels) -> Pixels:
    return np.asarray(cv2.cvtColor(pixels, cv2.COLOR_RGB2GRAY))
