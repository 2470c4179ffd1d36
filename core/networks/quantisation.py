"""Rounding weights and activations to 8 bits."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from core.arrays import Floats

Levels = NDArray[np.int8]

_ZEROS = (64, 96, 128)
_STEPS = np.geomspace(0.01, 0.25, 24, dtype=np.float32)
"""The zeros and steps that are tried. Batch normalisation gives activations a spread of about 1."""
_HEADROOM = 1.15
"""Steps are widened by this, for photos with larger activations than those of the fit."""


@dataclass(frozen=True, eq=False)
class Scale:
    """How a byte stands for an activation: as (byte - zero) * step."""

    steps: Floats
    """One for each channel."""
    zero: int

    @classmethod
    def fit(cls, values: Floats, slope: Floats) -> "Scale":
        """The scale of least squared error after a PReLU, for (channels, samples) of its input."""
        weight = np.where(values > 0, 1, slope[:, None]).astype(np.float32)

        def error(step: float, zero: int) -> Floats:
            clipped = (values - values.clip(-zero * step, (255 - zero) * step)) * weight
            return np.asarray(np.square(clipped).mean(axis=1) + step**2 / 12)

        errors = np.array([[error(step, zero) for step in _STEPS] for zero in _ZEROS])
        best = errors.min(axis=1).sum(axis=1).argmin()
        return cls(_STEPS[errors[best].argmin(axis=0)] * _HEADROOM, _ZEROS[best])


def round_rows(weights: Floats) -> tuple[Levels, Floats]:
    """A matrix as levels, and the step of each row.

    Without VNNI, x86 adds neighbouring products in 16 bits, where they saturate. So no two
    neighbours may sum to more than 128, which costs half a bit and gives every CPU the same sums.
    """
    pairs = weights[:, 0::2] + weights[:, 1::2]
    steps = np.maximum(abs(weights).max(axis=1), abs(pairs).max(axis=1)) / 127
    return np.rint(weights / steps[:, None]).astype(np.int8), steps


def round_filters(filters: Floats, covariance: Floats, limit: int) -> tuple[Levels, Floats]:
    """Rounds filters to levels up to `limit`, for inputs of that covariance. Also gives each step.

    Rounded plainly, an edge filter no longer sums to zero, and in a dark photo that error drowns
    the edges. So each weight's error is passed on to those not yet rounded (Frantar and others,
    2023), and the best of several steps is kept.
    """
    spread = np.linalg.cholesky(np.linalg.inv(covariance)).T
    steps = np.linspace(1, 1.2, 32)[:, None, None] * abs(filters).max(axis=1)[:, None] / limit
    levels = filters / steps
    for i, row in enumerate(spread):
        error = levels[..., i] - np.rint(levels[..., i]).clip(-limit, limit)
        levels[..., i:] -= error[..., None] * (row[i:] / row[i])
    errors = levels * steps - filters
    best = ((errors @ covariance) * errors).sum(axis=2).argmin(axis=0), np.arange(len(filters))
    return np.rint(levels[best]).astype(np.int8), steps[best].ravel()
