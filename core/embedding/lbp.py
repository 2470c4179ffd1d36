"""Histograms of uniform local binary patterns, from 8 points on a circle of radius 2."""

import math
from functools import cache

import cv2
import numpy as np

from core.arrays import Floats, Ints, Pixels

RADIUS = 2
BINS = 59
"""The 58 patterns that change between 0 and 1 at most twice round the circle, and all others."""

_TIE = 0.01
"""Grey levels this close count as equal, so that rounding draws no patterns on a flat area."""


def _bins() -> Pixels:
    patterns = np.arange(256, dtype=np.uint8)
    uniform = np.bitwise_count(patterns ^ (patterns >> 1 | patterns << 7)) <= 2
    return np.where(uniform, np.cumsum(uniform) - 1, BINS - 1).astype(np.uint8)


_BIN_OF_PATTERN = _bins()
_CIRCLE = [
    (RADIUS * math.cos(k * math.pi / 4), RADIUS * math.sin(k * math.pi / 4)) for k in range(8)
]


def codes(images: Floats) -> Pixels:
    """The bin of every pixel of (n, height, width) images that lies `RADIUS` inside their edge."""
    sheet = images.reshape(-1, images.shape[2])  # one tall image, so each step is one call
    middle, centre = (np.array(sheet.shape[::-1]) - 1) / 2, sheet - np.float32(_TIE)
    patterns = np.zeros(sheet.shape, np.uint8)
    for bit, offset in enumerate(_CIRCLE):
        neighbour = cv2.getRectSubPix(sheet, sheet.shape[::-1], (middle + offset).tolist())
        patterns += (neighbour >= centre).view(np.uint8) * np.uint8(1 << bit)
    bins = np.asarray(cv2.LUT(patterns, _BIN_OF_PATTERN), np.uint8).reshape(images.shape)
    return bins[:, RADIUS:-RADIUS, RADIUS:-RADIUS]


def histograms(images: Floats, rows: int, columns: int) -> Floats:
    """The share of each bin in each cell of a grid over each image, as one vector."""
    bins = codes(images)
    cells = len(images) * rows * columns
    counts = np.bincount(
        (_first_bins(*bins.shape, rows, columns) + bins).ravel(), None, cells * BINS
    )
    table = counts.reshape(cells, BINS).astype(np.float32)
    return np.ravel(table / table.sum(axis=1, keepdims=True))


@cache
def _first_bins(count: int, height: int, width: int, rows: int, columns: int) -> Ints:
    """For each pixel, where its cell's histogram starts."""
    image, y, x = np.ogrid[:count, :height, :width]
    return np.asarray(((image * rows + y * rows // height) * columns + x * columns // width) * BINS)
