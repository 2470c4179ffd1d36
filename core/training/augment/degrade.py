"""Simulates poor photos. Any two of them look alike, so calibration must include some."""

import cv2
import numpy as np
from numpy.random import Generator

from core.arrays import Floats, Pixels
from core.images.align import FACE
from core.images.geometry import resize, scale_of, transform

FLAWS = ("blurred", "shaken", "tiny", "dark")


def degrade(
    pixels: Pixels, landmarks: Floats, flaw: str, severity: float, rng: Generator
) -> tuple[Pixels, Floats]:
    """A JPEG-compressed copy with that flaw, and where the landmarks are in it.

    At a severity of 1 a face is still recognised more often than not, and at 3 hardly ever.
    """
    reach = severity / scale_of(FACE.from_photo(landmarks))
    image = pixels.astype(np.float32)
    if flaw == "blurred":
        image = np.asarray(cv2.GaussianBlur(image, (0, 0), 2.4 * reach + 0.01))
    elif flaw == "shaken":
        image = np.asarray(cv2.filter2D(image, -1, _streak(5.5 * reach, rng.uniform(0, np.pi))))
    elif flaw == "tiny":
        factor = min(1.0, 0.26 / max(reach, 0.01))
        image = np.asarray(cv2.resize(image, None, None, factor, factor, cv2.INTER_AREA))
        landmarks = transform(resize(factor), landmarks)
    else:
        image *= 0.2**severity
        image += rng.standard_normal(image.shape, np.float32) * rng.uniform(1, 3.5)
    quality = [cv2.IMWRITE_JPEG_QUALITY, int(rng.integers(60, 96))]
    _, compressed = cv2.imencode(".jpg", image.clip(0, 255).round().astype(np.uint8), quality)
    return np.asarray(cv2.imdecode(compressed, cv2.IMREAD_COLOR)), landmarks


def _streak(radius: float, angle: float) -> Floats:
    middle = int(radius) + 1
    ends = middle + np.outer([-1, 1], [radius * np.cos(angle), radius * np.sin(angle)])
    kernel = np.zeros((2 * middle + 1,) * 2, np.float32)
    start, end = np.round(ends).astype(int).tolist()
    cv2.line(kernel, start, end, 1)
    return np.asarray(kernel / kernel.sum())
