"""Plane transforms as 3x3 matrices.

Coordinates put the centre of the top-left pixel at (0, 0), as OpenCV does.
"""

import numpy as np

from core.arrays import Floats


def shift(x: float, y: float) -> Floats:
    return np.array([[1.0, 0, x], [0, 1, y], [0, 0, 1]])


def resize(factor: float) -> Floats:
    """What scaling an image by `factor` does to its coordinates."""
    return np.array([[factor, 0, (factor - 1) / 2], [0, factor, (factor - 1) / 2], [0, 0, 1]])


def rotation(degrees: float) -> Floats:
    """A clockwise turn about the origin, as seen on a screen."""
    cos, sin = np.cos(np.radians(degrees)), np.sin(np.radians(degrees))
    return np.array([[cos, -sin, 0], [sin, cos, 0], [0, 0, 1]])


def transform(matrix: Floats, points: Floats) -> Floats:
    """Apply `matrix` to points of shape (..., 2)."""
    return np.asarray(points @ matrix[:2, :2].T + matrix[:2, 2])


def scale_of(matrix: Floats) -> float:
    """The factor by which a similarity transform stretches lengths."""
    return float(np.hypot(matrix[0, 0], matrix[1, 0]))


def corners(width: float, height: float) -> Floats:
    """The outer corners of an image."""
    return np.asarray(np.array([[0, 0], [width, 0], [width, height], [0, height]]) - 0.5)


def similarity(source: Floats, target: Floats) -> Floats:
    """The rotation, scale and shift that take points `source` closest to `target`.

    With points as complex numbers this is the least-squares line `target = a source + b`.
    """
    z, w = source @ np.array([1, 1j]), target @ np.array([1, 1j])
    centred = z - z.mean()
    a = np.vdot(centred, w) / max(np.vdot(centred, centred).real, 1e-12)
    b = w.mean() - a * z.mean()
    return np.array([[a.real, -a.imag, b.real], [a.imag, a.real, b.imag], [0, 0, 1]])
