"""kedface's numbers on the scales that CompreFace's clients have their cut-offs for."""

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
    """Any cut-off from 0.40 to 0.90 gives kedface's own decision, since nothing falls between.

    A match gains a nine for each 10,000 times rarer that its score is between strangers.
    """
    if decision.match is None:
        return round(BELOW_THRESHOLD * min(score / decision.threshold, 1), DECIMALS)
    rarity = rate_of_score(score) / rate_of_score(decision.threshold)
    return round(1 - (1 - AT_THRESHOLD) * float(rarity**0.25), DECIMALS)


def probability(face: FaceDescription) -> float:
    """CompreFace's detectors give a clear face 0.999 where ours give 0.9.

    Ours are nearly as sure of some flowers and patterns, which the model then finds unusable. What
    is unusable stays below every usual cut-off.
    """
    if face.quality.problem:
        return round(UNUSABLE_AT_MOST * face.confidence, DECIMALS)
    return round(1 - (1 - face.confidence) ** 3, DECIMALS)
