"""One template from several frames of a face, so that a track gets one chance and not many."""

import numpy as np

from core.arrays import Floats
from core.scoring.conditions import is_unusable, worn
from core.scoring.scorer import Scorer
from core.scoring.template import Templates

LEAST_WEIGHT = 0.5
"""A frame with less than this share of the best one's weight would only blur the template."""


def frame_weights(frames: Templates, merits: Floats) -> Floats:
    """Each frame's merit, less what the model holds against it. No gallery has a say in it."""
    poor = frames.conditions[:, 0]
    occluded, unusable = worn(frames.conditions) > 0, is_unusable(frames.conditions)
    factors = (1 - poor / 2) * np.where(occluded, 0.4, 1) * np.where(unusable, 0.01, 1)
    return np.asarray(np.maximum(merits, 1e-3) * factors)


def fused(scorer: Scorer, frames: Templates, weights: Floats) -> Templates:
    """The weighted mean of the good frames that wear what the best one wears."""
    occlusions = worn(frames.conditions)
    taken = (weights >= LEAST_WEIGHT * weights.max()) & (occlusions == occlusions[weights.argmax()])
    shares = (weights * taken / (weights * taken).sum()).astype(np.float32)
    vectors, conditions, looks = (
        np.tensordot(shares, values, 1)[None]
        for values in (frames.vectors, frames.conditions, frames.looks)
    )
    return scorer.templates(vectors, conditions, looks)
