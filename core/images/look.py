"""A photo's look: a few numbers for the camera, light and backdrop that a face was taken with.

Templates store it, so its length and the meaning of each number are part of their format.
"""

import cv2
import numpy as np

from core.arrays import Floats, Pixels
from core.images.align import FACE, grey

LOOK_FRAME = FACE.widened(8)

BACKDROP, UPPER_FACE, LOWER_FACE, LIGHT = np.s_[0:6], np.s_[6:15], np.s_[15:24], np.s_[24:28]
"""The parts of a look. The face has two, since a mask hides one and sunglasses the other."""
CROPPED = 0
"""The number that gives the share of the frame which lies outside the photo."""
LOOK_LENGTH = 28

_DARK = 8
"""Added to each level before its logarithm, so that noise in the shadows does not count."""


def look_of(crop: Pixels) -> Floats:
    """From an RGB crop aligned to `LOOK_FRAME`."""
    small = np.asarray(cv2.resize(crop, (64, 64), interpolation=cv2.INTER_AREA), np.float32)
    red, green, blue = np.log(small + _DARK).transpose(2, 0, 1)
    brightness, colour = (red + green + blue) / 3, np.dstack([red - green, blue - green])
    left, right = brightness[:52, :6], brightness[:52, -6:]
    sides = np.hstack([left, right])
    backdrop = [
        np.mean(red + green + blue < 3 * np.log(_DARK + 1.5)),
        np.log(_middle(np.abs(np.diff(sides, axis=0))) + 1e-3),  # how plain it is
        _middle(sides),
        *(_middle(np.hstack([plane[:52, :6], plane[:52, -6:]])) for plane in colour.T.mT),
        _middle(left) - _middle(right),
    ]
    levels = grey(crop)[:, 36:92].astype(np.float32)
    halves = [
        _skin(brightness[rows, 18:46], colour[rows, 18:46], levels[2 * rows.start : 2 * rows.stop])
        for rows in (np.s_[18:34], np.s_[39:55])
    ]
    face = brightness[16:56, 16:48].reshape(4, 10, 4, 8).mean(axis=(1, 3))
    light = [
        face[:, :2].mean() - face[:, 2:].mean(),  # from the side
        face[:2].mean() - face[2:].mean(),  # from above
        face[:, 1:3].mean() - face[:, ::3].mean(),  # from the front
        face.mean(),
    ]
    return np.concatenate([backdrop, *halves, light], dtype=np.float32)


def _skin(brightness: Floats, colour: Floats, levels: Floats) -> list[float]:
    """Colour, contrast, sharpness and noise in one half of the face."""
    fine, medium, coarse = (cv2.GaussianBlur(levels, (0, 0), sigma) for sigma in (0.7, 1.4, 2.8))
    finest, finer, coarser = (
        cv2.norm(a, b) + 4 for a, b in ((levels, fine), (fine, medium), (medium, coarse))
    )
    mean, spread = cv2.meanStdDev(colour)
    noise = _middle(np.abs(levels - fine)) / (levels.mean() + _DARK)
    logarithms = np.log(
        [
            abs(mean).mean() + 0.005,
            spread.sum() + 0.005,
            finest / finer,
            finer / coarser,
            noise + 1e-4,
        ]
    )
    return [*logarithms, *mean.ravel(), float(brightness.mean()), float(brightness.std())]


def _middle(values: Floats) -> float:
    """The median, at a third of `np.median`'s cost."""
    return float(np.sort(values, axis=None)[values.size // 2])
