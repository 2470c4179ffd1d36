"""Plane transforms as 3x3 matrices.

Coordinates put the centre of the top-left pixel at (0, 0), as OpenCV does. A photo takes dozens
of these calls, and on so few numbers plain Python is several times as fast as NumPy.
"""

import math

import numpy as np

from core.arrays import Floats


def shift(x: float, y: float) -> Floats:
    return np.array([[1.0, 0, x], [0, 1, y], [0, 0, 1]])


def resize(factor: float) -> Floats:
    """What scaling an image by `factor` does to its coordinates."""
    return np.array([[factor, 0, (factor - 1) / 2], [0, factor, (factor - 1) / 2], [0, 0, 1]])


def rotation(degrees: float) -> Floats:
    """A clockwise turn about the origin, as seen on a screen."""
    cos, sin = math.cos(math.radians(degrees)), math.sin(math.radians(degrees))
    return np.array([[cos, -sin, 0], [sin, cos, 0], [0, 0, 1]])


def inverse(matrix: Floats) -> Floats:
    (a, b, x), (c, d, y), _ = matrix.tolist()
    area = a * d - b * c
    a, b, c, d = d / area, -b / area, -c / area, a / area
    return np.array([[a, b, -a * x - b * y], [c, d, -c * x - d * y], [0, 0, 1]])


def transform(matrix: Floats, points: Floats) -> Floats:
    """Apply `matrix` to points of shape (..., 2)."""
    return np.asarray(points @ matrix[:2, :2].T + matrix[:2, 2])


def scale_of(matrix: Floats) -> float:
    """The factor by which a similarity transform stretches lengths."""
    return math.hypot(matrix.item(0, 0), matrix.item(1, 0))


def corners(width: float, height: float) -> Floats:
    """The outer corners of an image."""
    return np.asarray(np.array([[0, 0], [width, 0], [width, height], [0, height]]) - 0.5)


def reframed(matrix: Floats, width: int, height: int, border: int = 0) -> tuple[Floats, int, int]:
    """`matrix` shifted so that it takes an image of that size to one that holds all of it.

    Also gives the width and height of the latter, which has `border` more pixels on each side.
    """
    (a, b, _), (c, d, _), _ = matrix.tolist()
    x = border + (a + b - 1) / 2 - min(a * width, 0) - min(b * height, 0)
    y = border + (c + d - 1) / 2 - min(c * width, 0) - min(d * height, 0)
    across, down = abs(a) * width + abs(b) * height, abs(c) * width + abs(d) * height
    width, height = (max(1, round(extent)) + 2 * border for extent in (across, down))
    return np.array([[a, b, x], [c, d, y], [0, 0, 1]], float), width, height


def snapped(coordinates: Floats) -> Floats:
    """The coordinates rounded to a sixteenth of a pixel.

    A network's last digits differ from one processor to another. After rounding, all processors
    cut the same crop, and so make the same template.
    """
    return np.rint(coordinates * 16) / 16


def similarity(source: Floats, target: Floats) -> Floats:
    """The rotation, scale and shift that take points `source` closest to `target`.

    With points as complex numbers this is the least-squares line `target = a source + b`.
    """
    z, w = ([complex(x, y) for x, y in points.tolist()] for points in (source, target))
    z_mean, w_mean = sum(z) / len(z), sum(w) / len(w)
    spread = sum([abs(point - z_mean) ** 2 for point in z])
    a = sum([(p - z_mean).conjugate() * q for p, q in zip(z, w, strict=True)]) / max(spread, 1e-12)
    b = w_mean - a * z_mean
    return np.array([[a.real, -a.imag, b.real], [a.imag, a.real, b.imag], [0, 0, 1]])
