"""From error rates to thresholds, on one scale of scores for every model.

A score stands for a false match rate (FMR): the share of comparisons between different people that
would score as high. With e = -log10 FMR, the score is e / (e + 4). So 0.5 is 1 in 10,000, and 0.6
is 1 in a million.
"""

import math
from typing import TypeVar

from core.arrays import Floats

DEFAULT_FALSE_MATCH_RATE = 1e-4
"""The share of impostors that verification accepts."""
DEFAULT_FALSE_NAME_RATE = 0.01
"""The share of strangers to whom identification gives a name."""
SHORTLIST = 64
"""How many faces the index hands to the scorer."""

_MIDPOINT = 4.0

Number = TypeVar("Number", float, Floats)


def score_of_neg_log_fmr(neg_log_fmr: Number) -> Number:
    return neg_log_fmr / (neg_log_fmr + _MIDPOINT)


def neg_log_fmr_of_score(score: Number) -> Number:
    return _MIDPOINT * score / (1 - score)


def score_of_rate(rate: float) -> float:
    return score_of_neg_log_fmr(-math.log10(rate))


def rate_of_score(score: float) -> float:
    return 10 ** -neg_log_fmr_of_score(score) if score < 1 else 0.0


def verify_threshold(false_match_rate: float, photos: int = 1) -> float:
    """The least score that verifies. Each of a subject's photos gives an impostor one chance."""
    return score_of_rate(false_match_rate / max(photos, 1))


def identify_threshold(
    false_name_rate: float, false_match_rate: float, gallery_faces: int
) -> float:
    """The least score that gives a name: never below verification's, rising with the gallery."""
    return max(verify_threshold(false_name_rate, gallery_faces), verify_threshold(false_match_rate))
