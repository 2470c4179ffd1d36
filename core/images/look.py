"""A photo's look: a few numbers for the camera, light and backdrop that a face was taken with.

Templates store it, so its length and the meaning of each number are part of their format.
"""

import math

import cv2
import numpy as np

from core.arrays import Floats, Pixels
from core.images.align import grey

BACKDROP, UPPER_FACE, LOWER_FACE, LIGHT = np.s_[0:6], np.s_[6:15], np.s_[15:24], np.s_[24:28]
"""The parts of a look. The face has two, since a mask hides one and sunglasses the other."""
CROPPED = 0
"""The number that gives the share of the frame which lies outside the photo."""
LOOK_LENGTH = 28

_DARK = 8
"""Added to each level before its logarithm, so that noise in the shadows does not count."""
_LOGARITHMS = np.log(np.arange(256, dtype=np.float32) + _DARK)
_OPPONENTS = np.array([[1 / 3, 1 / 3, 1 / 3], [1, -1, 0], [0, -1, 1]])
"""From the logarithms of red, green and blue to brightness and two colour differences."""

# Places in the crop at half its size.
_SIDES = np.r_[0:6, 58:64]
_HALVES = np.array([range(18, 34), range(39, 55)])
_FULL_SIZE_HALVES = np.array([range(36, 68), range(78, 110)])


def _blurs(side: int) -> Floats:
    """Matrices that blur rows of that length: not at all, then finely, more, and coarsely."""
    same = np.eye(side, dtype=np.float32)
    return np.array([same, *(cv2.GaussianBlur(same, (0, 1), s) for s in (0.7, 1.4, 2.8))])


def _light_weights() -> Floats:
    """What each pixel of the face adds to each number of `LIGHT`."""
    flat, first_half = np.ones(4), np.array([2, 2, -2, -2])
    from_side, from_above = np.outer(flat, first_half), np.outer(first_half, flat)
    from_front = np.outer(flat, [-2, 2, 2, -2])
    cells = np.array([from_side, from_above, from_front, np.outer(flat, flat)])
    return np.kron(cells / (40 * 32), np.ones((10, 8))).reshape(4, -1).astype(np.float32)


_DOWN, _ACROSS = _blurs(32).mT[:, None], _blurs(56)[:, None]
"""Multiplied on either side of the face's two halves, they give each half at every blur."""
_LIGHT = _light_weights()


def look_of(crop: Pixels) -> Floats:
    """From an RGB crop aligned to `MARGINED`."""
    small = cv2.resize(crop, (64, 64), interpolation=cv2.INTER_AREA)
    planes = np.asarray(cv2.transform(cv2.LUT(small, _LOGARITHMS), _OPPONENTS), np.float32)
    brightness, sides = planes[..., 0], planes[:52, _SIDES]
    left, right = sides[:, :6, 0], sides[:, 6:, 0]
    backdrop = [
        np.count_nonzero(brightness < math.log(_DARK + 1.5)) / brightness.size,
        math.log(_middle(abs(sides[1:, :, 0] - sides[:-1, :, 0])) + 1e-3),  # how plain it is
        *(_middle(sides[..., plane]) for plane in range(3)),
        _middle(left) - _middle(right),
    ]
    blurred = _DOWN @ grey(crop)[_FULL_SIZE_HALVES, 36:92].astype(np.float32) @ _ACROSS
    upper, lower = map(_skin, planes[_HALVES, 18:46], blurred.swapaxes(0, 1))
    light = _LIGHT @ brightness[16:56, 16:48].ravel()
    return np.array([*backdrop, *upper, *lower, *light.tolist()], np.float32)


def _skin(planes: Floats, blurred: Floats) -> list[float]:
    """Colour, contrast, sharpness and noise in one half of the face."""
    levels, fine, medium, coarse = blurred
    finest, finer, coarser = [
        cv2.norm(a, b) + 4 for a, b in ((levels, fine), (fine, medium), (medium, coarse))
    ]
    means, spreads = cv2.meanStdDev(planes)
    (brightness, *colour), (contrast, *colour_spreads) = (
        means[:, 0].tolist(),
        spreads[:, 0].tolist(),
    )
    noise = _middle(abs(levels - fine)) / (cv2.mean(levels)[0] + _DARK)
    amounts = [
        sum(map(abs, colour)) / 2 + 0.005,
        sum(colour_spreads) + 0.005,
        finest / finer,
        finer / coarser,
        noise + 1e-4,
    ]
    return [*map(math.log, amounts), *colour, brightness, contrast]


def _middle(values: Floats) -> float:
    """The median, at a fifth of `np.median`'s cost."""
    ordered = values.flatten()
    ordered.sort()
    return float(ordered[values.size // 2])
