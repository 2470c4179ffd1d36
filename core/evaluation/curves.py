"""Error curves computed from scores. A higher score always means more alike."""

import numpy as np
from sklearn.metrics import det_curve, roc_curve

from core.arrays import Bools, Floats, Ints

DET_POINTS = 120


def ranks(scores: Floats, truth: Ints) -> Ints:
    """Returns the rank of the right person, from 1, for each row of (probes, people) scores.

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
    """Returns log-spaced false match rates, and the false non-match rate at each.

    A comparison that could not be made scores minus infinity.
    """
    scores = np.concatenate([genuine, impostor])
    floor = scores[np.isfinite(scores)].min(initial=0) - 1
    same = np.arange(len(scores)) < len(genuine)
    false_rates, miss_rates, thresholds = det_curve(same, np.maximum(scores, floor))
    rates = np.unique(np.geomspace(1, len(impostor), DET_POINTS).astype(int)) / len(impostor)
    reached = (false_rates <= rates[:, None]) & (thresholds > floor)
    missed = np.where(reached, miss_rates, 1).min(axis=1)
    return rates, missed


def best_threshold(scores: Floats, same: Bools) -> float:
    """The threshold at which `scores >= threshold` decides the most pairs rightly."""
    made = np.isfinite(scores)
    scores, same = scores[made], same[made]
    false_rate, true_rate, thresholds = roc_curve(same, scores, drop_intermediate=False)
    best = int(np.argmax(true_rate * same.sum() - false_rate * (~same).sum()))
    return float(thresholds[best : best + 2].mean())
