"""Averaging the frames of a track into one template, so that it has one chance of a false match."""

import numpy as np

from core.arrays import Bools, Floats
from core.scoring.conditions import POOR_COLUMN, is_unusable, worn
from core.scoring.scorer import Scorer
from core.scoring.template import Templates

_LEAST_WEIGHT = 0.5
"""A frame with less than this share of the best one's weight would make the template worse."""
_POOR_LOSS, _OCCLUDED_FACTOR, _UNUSABLE_FACTOR = 0.5, 0.4, 0.01
"""A poor frame loses up to this share of its weight. The other two multiply the weight."""
_LEAST_MERIT = 1e-3


def frame_weights(frames: Templates, merits: Floats) -> Floats:
    """Each frame's merit, lowered if it is poor, occluded or unusable. No gallery affects it."""
    factors = (
        (1 - _POOR_LOSS * frames.conditions[:, POOR_COLUMN])
        * np.where(worn(frames.conditions) > 0, _OCCLUDED_FACTOR, 1)
        * np.where(is_unusable(frames.conditions), _UNUSABLE_FACTOR, 1)
    )
    return np.asarray(np.maximum(merits, _LEAST_MERIT) * factors)


def is_good(weights: Floats) -> Bools:
    return np.asarray(weights >= _LEAST_WEIGHT * weights.max())


def fused(scorer: Scorer, frames: Templates, weights: Floats) -> Templates:
    """The weighted mean of the good frames that have the same occlusion as the best one."""
    occlusions = worn(frames.conditions)
    weights = weights * (is_good(weights) & (occlusions == occlusions[weights.argmax()]))
    shares = (weights / weights.sum()).astype(np.float32)
    vectors, conditions, looks = (
        np.tensordot(shares, values, 1)[None]
        for values in (frames.vectors, frames.conditions, frames.looks)
    )
    return scorer.templates(vectors, conditions, looks)
