"""Converts scores and confidences to the scales that CompreFace's clients' cut-offs assume."""

from typing import Any

from app.service.photos.face_description import FaceDescription
from core.pipeline.decision import Decision
from core.scoring.thresholds import rate_of_score

AT_THRESHOLD = 0.9
BELOW_THRESHOLD = 0.39
"""Double Take shows a name from 0.40 on, and clients' own cut-offs lie between that and 0.99."""
UNUSABLE_AT_MOST = 0.5
DECIMALS = 5


def similarity(score: float, decision: Decision[Any]) -> float:
    """Converts a score to CompreFace's similarity: at most 0.39, or for a match at least 0.90.

    So any cut-off from 0.40 to 0.90 gives kedface's own decision. A match's distance from 1 falls
    tenfold each time the false match rate of its score falls 10,000-fold.
    """
    if decision.match is None:
        return round(BELOW_THRESHOLD * min(score / decision.threshold, 1), DECIMALS)
    rarity = rate_of_score(score) / rate_of_score(decision.threshold)
    return round(1 - (1 - AT_THRESHOLD) * float(rarity**0.25), DECIMALS)


def probability(face: FaceDescription) -> float:
    """Converts a detector's confidence to CompreFace's scale, on which our 0.9 is 0.999.

    Our detectors are nearly as sure of some flowers and patterns, which the model then finds
    unusable. An unusable face therefore gets a value below every usual cut-off.
    """
    if face.quality.problem:
        return round(UNUSABLE_AT_MOST * face.confidence, DECIMALS)
    return round(1 - (1 - face.confidence) ** 3, DECIMALS)
