"""What a face wears, and how well it shows."""

from dataclasses import dataclass

import numpy as np

from core.arrays import Bools, Floats, Ints
from core.embedding.embedder import Features
from core.images.occluded_views import OCCLUDED_VIEWS
from core.methods.kda import Projection

POOR = "poor"
"""Blurred, tiny or dark enough that strangers start to look alike."""
UNUSABLE = "unusable"
"""Too poor to recognise, or no face at all: a failure to acquire."""
NONE = "none"
FIRST_OCCLUSION = 2
"""Conditions are always `POOR`, `UNUSABLE`, then the kinds of occlusion."""
BUILT_IN = FIRST_OCCLUSION + len(OCCLUDED_VIEWS)
"""How many conditions come before the kinds of occlusion that a user has added."""

_LIKELY = 0.5


@dataclass(frozen=True)
class Occlusion:
    kind: str
    """`NONE`, or a kind that the model knows."""
    strength: float
    """From 0 to 1, for the likeliest kind. It is reported as the kind from 0.5."""


@dataclass(frozen=True, eq=False)
class Conditions:
    """One logistic regression for each condition, so that one more can be appended."""

    occlusions: tuple[str, ...]
    features: tuple[str, ...]
    logits: Projection

    @property
    def count(self) -> int:
        return FIRST_OCCLUSION + len(self.occlusions)

    def __call__(self, features: Features, faces: int) -> Floats:
        """(faces, `count`) probabilities."""
        logits = np.zeros((faces, 1), np.float32) + self.logits(
            [features[n] for n in self.features]
        )
        probabilities = 0.5 + 0.5 * np.tanh(logits / 2)
        # A user's own kind was learned against the kinds before it, and they not against it.
        for own in range(BUILT_IN, self.count):
            probabilities[:, FIRST_OCCLUSION:own] *= 1 - probabilities[:, own, None]
        return np.asarray(probabilities)

    def kinds(self, probabilities: Floats) -> list[str]:
        """What each row's face wears, or `NONE`."""
        names = (NONE, *self.occlusions)
        return [names[kind] for kind in worn(probabilities).tolist()]

    def occlusion(self, probabilities: Floats) -> Occlusion:
        (kind,) = self.kinds(probabilities[None])
        return Occlusion(kind, max(probabilities[FIRST_OCCLUSION:].tolist(), default=0.0))


def worn(probabilities: Floats, kinds: int | None = None) -> Ints:
    """For each row, which of the first `kinds` occlusions it wears, from 1, or 0 for none."""
    strengths = probabilities[:, FIRST_OCCLUSION - 1 :][:, : None if kinds is None else kinds + 1]
    strengths = strengths.copy()
    strengths[:, 0] = _LIKELY
    return np.asarray(strengths.argmax(axis=1))


def is_unusable(probabilities: Floats) -> Bools:
    return probabilities[..., 1] >= _LIKELY
