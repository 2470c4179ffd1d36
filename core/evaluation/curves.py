"""Error curves from scores. Higher always means more alike."""

import numpy as np
from sklearn.metrics import roc_curve

from core.arrays import Bools, Floats, Ints

DET_POINTS = 120


def ranks(scores: Floats, truth: Ints) -> Ints:
    """For each row of (probes, people) scores, the place of the right person, from 1.

    A tie counts against the probe, so one with no scores at all comes last.
    """
    own = scores[np.arange(len(scores)), truth]
    places: Ints = (scores >= own[:, None]).sum(axis=1)
    return places


def cmc(places: Floats | Ints, last: int) -> tuple[Floats, Floats]:
    """The share of probes whose person is among the first 1, 2, ... `last` candidates."""
    steps = np.arange(1.0, last + 1)
    return steps, np.searchsorted(np.sort(places), steps, side="right") / len(places)


def det(genuine: Floats, impostor: Floats) -> tuple[Floats, Floats]:
    """False match rates, spaced by ratio, and the false non-match rate at each.

    A comparison that could not be made scores minus infinity.
    """
    allowed = np.unique(np.geomspace(1, max(len(impostor) - 1, 1), DET_POINTS).astype(int))
    thresholds = np.sort(impostor)[::-1][np.minimum(allowed, len(impostor) - 1)]
    missed = np.searchsorted(np.sort(genuine), thresholds, side="right")
    return allowed / len(impostor), missed / len(genuine)


def best_threshold(scores: Floats, same: Bools) -> float:
    """The threshold at which `scores >= threshold` decides the most pairs rightly."""
    made = np.isfinite(scores)
    scores, same = scores[made], same[made]
    false_rate, true_rate, thresholds = roc_curve(same, scores, drop_intermediate=False)
    best = int(np.argmax(true_rate * same.sum() - false_rate * (~same).sum()))
    return float(thresholds[best : best + 2].mean())
