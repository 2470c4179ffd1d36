"""A face as another camera in another place might show it.

Texture features also match a plain backdrop, sensor noise and the edge of a tight crop, so two
strangers who share those look alike. Training on views that vary them makes a model ignore them.
"""

import cv2
import numpy as np
from numpy.random import Generator

from core.arrays import Floats, Pixels
from core.images.align import FACE, align
from core.images.decode import Photo
from core.images.geometry import transform

_MARGIN = 32
_WIDE = FACE.widened(_MARGIN)
_Y, _X = np.indices((_WIDE.height, _WIDE.width), np.float32)[..., None] - _MARGIN


def retaken(photo: Photo, landmarks: Floats, rng: Generator) -> tuple[Pixels, Floats]:
    """Returns the head with a random backdrop, light, colour and crop, and its landmarks."""
    points = transform(_WIDE.from_photo(landmarks), landmarks)
    pixels = align(photo, landmarks, _WIDE).astype(np.float32)
    if rng.random() < 0.5:  # a plain backdrop
        middle = 56 - 0.9 * (points[2, 0] - points[:2, 0].mean())
        reach = np.hypot((_X - middle) / rng.uniform(42, 52), (_Y - 55) / rng.uniform(65, 80))
        pixels += np.clip(20 * (reach - 1), 0, 1) * (rng.uniform(20, 235) - pixels)
    if rng.random() < 0.4:
        pixels *= _harsh_light(points, rng)
    if rng.random() < 0.3:  # a monochrome or infrared camera
        pixels[:] = pixels.mean(axis=2, keepdims=True)
    if rng.random() < 0.5:  # a sharper lens, and a noisy sensor
        pixels += rng.uniform(0, 1.5) * (pixels - cv2.GaussianBlur(pixels, (0, 0), 1.2))
        pixels += rng.uniform(0, 4) * rng.standard_normal(_X.shape, np.float32)
    shown = np.asarray(255 * np.clip(pixels / 255, 0, 1) ** rng.uniform(0.7, 1.4), np.uint8)
    if rng.random() < 0.4:
        return shown, points
    least, most = [-8, -12, -8, -12], [18, 22, 18, 6]
    if rng.random() < 0.3:  # nothing but the brows, eyes, nose and mouth
        least, most = [18, 26, 18, 4], [26, 38, 26, 12]
    left, top, right, bottom = _MARGIN + rng.integers(least, most)
    return shown[top:-bottom, left:-right], points - [left, top]


def _harsh_light(points: Floats, rng: Generator) -> Floats:
    """Returns per-pixel gains for one lamp, whose shadows can resemble a mask or sunglasses."""
    angle = rng.uniform(0, 2 * np.pi)
    along = (_X - 56) * np.cos(angle) + (_Y - 66) * np.sin(angle)
    lit = 0.5 + 0.5 * np.tanh((along + rng.uniform(-10, 25)) / rng.uniform(6, 30))
    if np.sin(angle) < 0:  # from above, so the brows shade the eyes
        for x, y in points[:2] - _MARGIN:
            lit *= 1 - rng.uniform(0.5, 0.95) * np.exp(
                -(((_X - x) / 15) ** 2 + ((_Y - y) / 9) ** 2)
            )
    shadow = rng.uniform(0.04, 0.5)
    return np.asarray(shadow + (rng.uniform(0.9, 1.4) - shadow) * lit, np.float32)
