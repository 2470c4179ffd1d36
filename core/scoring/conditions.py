"""A face's conditions: the probabilities that it is poor, unusable, or wears each occlusion."""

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
POOR_COLUMN, UNUSABLE_COLUMN, FIRST_OCCLUSION = 0, 1, 2
"""The columns of an array of conditions. Each kind of occlusion has one, from the third on."""
BUILT_IN = FIRST_OCCLUSION + len(OCCLUDED_VIEWS)
"""How many conditions come before the kinds of occlusion that a user has added."""

_LIKELY = 0.5


@dataclass(frozen=True)
class Occlusion:
    kind: str
    """`NONE`, or a kind that the model knows."""
    strength: float
    """The probability of the likeliest kind. Up to 0.5, `kind` is `NONE`."""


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
        """The probability of each condition for each face, as (faces, `count`)."""
        logits = np.zeros((faces, 1), np.float32) + self.logits(
            [features[n] for n in self.features]
        )
        probabilities = 0.5 + 0.5 * np.tanh(logits / 2)  # the logistic function, with no overflow
        # Earlier kinds were trained without examples of a user's own kind, so it overrules them.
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
    """Which of the first `kinds` occlusions each face wears, counted from 1, or 0 for none."""
    none = np.full((len(probabilities), 1), _LIKELY)
    occlusions = probabilities[:, FIRST_OCCLUSION:][:, :kinds]
    return np.asarray(np.concatenate([none, occlusions], axis=1).argmax(axis=1))


def is_poor(probabilities: Floats) -> Bools:
    return probabilities[..., POOR_COLUMN] >= _LIKELY


def is_unusable(probabilities: Floats) -> Bools:
    return probabilities[..., UNUSABLE_COLUMN] >= _LIKELY
