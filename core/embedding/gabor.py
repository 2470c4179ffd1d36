"""The energy of Gabor wavelets in eight directions. Other wavelengths come from other scales."""

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from core.arrays import Floats, unit

DIRECTIONS = 8
WAVELENGTH = 4.0
SIGMA = 2.4
SIDE = 13
STRIDE = 2


def _bank() -> Floats:
    """(SIDE^2, 2 x DIRECTIONS): the real parts of the wavelets, then the imaginary ones."""
    y, x = (np.indices((SIDE, SIDE)) - SIDE // 2).reshape(2, -1, 1)
    angles = np.arange(DIRECTIONS) * np.pi / DIRECTIONS
    window = np.exp(-(x**2 + y**2) / (2 * SIGMA**2))
    waves = np.exp(2j * np.pi / WAVELENGTH * (x * np.cos(angles) + y * np.sin(angles)))
    waves -= (window * waves).sum(axis=0) / window.sum()  # blind to an even brightness
    wavelets = window * waves / window.sum()
    return np.hstack([wavelets.real, wavelets.imag], dtype=np.float32)


_BANK = _bank()


def patch_side(cells: int, pooled: int) -> int:
    """The side of a patch with `cells` cells across, each of `pooled` responses across."""
    return SIDE + STRIDE * (cells * pooled - 1)


def energies(patches: Floats, cells: int) -> Floats:
    """The roots of the mean magnitudes on a grid over each of (n, side, side) patches.

    Each patch's part has unit length, which takes out its contrast.
    """
    windows = sliding_window_view(patches, (SIDE, SIDE), (1, 2))[:, ::STRIDE, ::STRIDE]
    squares = np.square(windows.reshape(-1, SIDE**2) @ _BANK)
    magnitudes = np.sqrt(squares[:, :DIRECTIONS] + squares[:, DIRECTIONS:])
    pooled = windows.shape[1] // cells
    grid = magnitudes.reshape(len(patches), cells, pooled, cells, pooled, DIRECTIONS)
    return np.ravel(unit(np.sqrt(grid.sum(axis=2).sum(axis=3)).reshape(len(patches), -1)))
