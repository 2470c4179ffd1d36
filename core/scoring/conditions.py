"""What a face wears, and how well it shows, read from the features that recognise it."""

from dataclasses import dataclass

import numpy as np

from core.arrays import Bools, Floats
from core.images.occluded_views import OCCLUDED_VIEWS
from core.methods.kda import Features, Projection

POOR = "poor"
"""Blurred, tiny or dark enough that strangers start to look alike."""
UNUSABLE = "hopeless"
"""Too poor to recognise, or no face at all."""
NONE = "none"
FIRST_OCCLUSION = 2
"""Conditions are always `POOR`, `UNUSABLE`, then the kinds of cover."""


@dataclass(frozen=True)
class Occlusion:
    kind: str
    """`NONE`, or a kind of cover that the model knows."""
    strength: float
    """From 0 to 1, for the likeliest cover. It is reported as the kind from 0.5."""


@dataclass(frozen=True, eq=False)
class Conditions:
    """One logistic regression for each condition, so that one more can be appended."""

    covers: tuple[str, ...]
    logits: Projection

    @property
    def count(self) -> int:
        return FIRST_OCCLUSION + len(self.covers)

    def __call__(self, features: Features) -> Floats:
        """(n, `count`) probabilities."""
        probabilities = 0.5 + 0.5 * np.tanh(self.logits(features) / 2)
        # A user's own kind was learned against the kinds before it, and they not against it.
        for own in range(FIRST_OCCLUSION + len(OCCLUDED_VIEWS), self.count):
            probabilities[:, FIRST_OCCLUSION:own] *= 1 - probabilities[:, own, None]
        return np.asarray(probabilities)

    def occlusion(self, probabilities: Floats) -> Occlusion:
        strengths = probabilities[FIRST_OCCLUSION:]
        strength = float(strengths.max(initial=0))
        return Occlusion(self.covers[strengths.argmax()] if strength >= 0.5 else NONE, strength)


def is_unusable(probabilities: Floats) -> Bools:
    return probabilities[..., 1] >= 0.5
