"""Calibration: how high impostors score, measured where it can be and continued past that."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import product

import numpy as np

from core.arrays import Floats, Ints
from core.errors import DataError
from core.scoring.calibration import Calibration, states
from core.scoring.conditions import is_unusable
from core.scoring.scorer import Scorer
from core.scoring.template import Templates
from core.training.fit import Faces

GRID = np.array([0.01, 0.05, 0.15, 0.3, 0.5, 0.75, 1, 1.5, 2, 2.5, 3, 3.5, 4, 4.5])
"""The evidences that are measured. Past these, wrong labels outnumber real look-alikes."""
EXCEEDANCES = 10
"""A rate is measured only if this many pairs lie beyond it."""
FEWEST_PAIRS = 100
MOST_FACES = 4000
"""On each side of one table of scores."""

_RESCORED = 250
_TAIL = 5

Trial = tuple[Scorer, Faces]
"""A classifier, and faces of people that it was not fitted to."""


@dataclass(frozen=True, eq=False)
class Tail:
    levels: Floats
    """The score that impostors reach at each of the first few evidences of `GRID`."""
    pairs: int


def fit_calibration(trials: Sequence[Trial]) -> Calibration:
    clear = _tail(trials, 0, 0)
    if clear is None:
        raise DataError("Too few clear faces to set thresholds. Give photos of more people.")
    # A straight line in the logarithm of the rate falls slower than the tails seen, so past what
    # was measured it errs towards "unknown".
    measured = GRID[: len(clear.levels)]
    slope = max(np.polyfit(measured[-_TAIL:], clear.levels[-_TAIL:], 1)[0], 1e-3)
    knots = np.array([clear.levels[0] - 10, *clear.levels, clear.levels[-1] + 10])
    evidences = np.array([0, *measured, measured[-1] + 10 / slope])
    curve = Calibration(np.zeros((1, 1)), np.ones((1, 1)), _rising(knots), evidences, clear.pairs)
    return with_new_states(curve, trials)


def with_new_states(calibration: Calibration, trials: Sequence[Trial]) -> Calibration:
    """Add the pairs of conditions that the faces have and `calibration` lacks.

    A pair with too few faces to measure is treated as the strictest of the others.
    """
    known, count = len(calibration.shifts), trials[0][1].probes.conditions.shape[1]
    lines = np.full((count, count, 2), np.nan)
    lines[:known, :known] = np.dstack([calibration.stretches, calibration.shifts])
    for cell in product(range(count), repeat=2):
        if max(cell) >= known and (tail := _tail(trials, *cell)):
            usual = calibration.level(GRID[: len(tail.levels)])[-_TAIL:]
            # The slope of a short tail is mostly noise, so it may not loosen the rates past it.
            least = 0.85 if tail.pairs >= 10**5 else 1
            stretch = np.clip(np.polyfit(usual, tail.levels[-_TAIL:], 1)[0], least, 1.5)
            lines[cell] = stretch, np.mean((tail.levels[-_TAIL:] - stretch * usual)[-3:])
    at_default = lines @ [calibration.level(np.array(4.0)), 1]
    strictest = np.unravel_index(np.nanargmax(at_default), at_default.shape)
    lines[np.isnan(at_default)] = lines[strictest]
    return replace(calibration, stretches=lines[..., 0], shifts=lines[..., 1])


def refit(calibration: Calibration, trial: Trial) -> Calibration:
    """The curve moved to where these faces' impostors score, whatever their conditions.

    Past the rates that they measure it goes on in parallel, and never below the old one.
    """
    classifier, faces = trial
    usable = np.flatnonzero(~is_unusable(faces.probes.conditions))
    scores, ranks, pairs = _impostors(classifier, faces, usable, usable, calibration)
    measured = GRID[pairs / 10**GRID >= EXCEEDANCES]
    if pairs < FEWEST_PAIRS:
        raise DataError(
            f"Calibration needs {FEWEST_PAIRS} pairs of different people, such as one photo each "
            f"of 15 people, and there are {pairs}."
        )
    # Take the score two standard errors up, for the luck of a small sample.
    beyond = pairs / 10**measured
    levels = np.interp(beyond - 2 * np.sqrt(beyond * (1 - beyond / pairs)), ranks, scores)
    moved = levels - calibration.floor - calibration.level(measured)
    further = np.union1d(GRID, calibration.evidences)
    further = further[further > measured[-1]]
    onward = calibration.level(further) + max(moved[-1], 0)
    knots = np.concatenate([[levels[0] - 10], calibration.level(measured) + moved, onward])
    evidences = np.concatenate([[0], measured, further])
    return replace(calibration, knots=_rising(knots), evidences=evidences, pairs=pairs, prior=0.0)


def lowest_rate(pairs: int) -> float:
    """The lowest false match rate that calibration on this many pairs measures."""
    return float(10 ** -GRID[pairs / 10**GRID >= EXCEEDANCES][-1])


def _tail(trials: Sequence[Trial], probe_state: int, reference_state: int) -> Tail | None:
    levels, counts = [], []
    for classifier, faces in trials:
        state = states(faces.probes.conditions).argmax(axis=1)
        state[is_unusable(faces.probes.conditions)] = -1
        rows, columns = (np.flatnonzero(state == s) for s in (probe_state, reference_state))
        scores, ranks, pairs = _impostors(classifier, faces, rows, columns)
        if pairs:
            levels.append(np.interp(pairs / 10**GRID, ranks, scores))
            counts.append(pairs)
    total = sum(counts)
    if total < FEWEST_PAIRS:
        return None
    measured = total / 10**GRID >= EXCEEDANCES
    return Tail(np.average(levels, axis=0, weights=counts)[measured], total)


def _impostors(
    classifier: Scorer,
    faces: Faces,
    rows: Ints,
    columns: Ints,
    calibration: Calibration | None = None,
) -> tuple[Floats, Floats, int]:
    """Falling scores of pairs of different people, the rank of each, and how many pairs there are.

    All pairs are ranked by similarity, and a few at ranks spaced by ratio are scored in full, as
    verification would. Two photos make one pair, whichever of them is the probe.
    """
    rows, columns = (side[:: -(-len(side) // MOST_FACES) or 1] for side in (rows, columns))
    probes, references = faces.probes[rows], faces.references[columns]
    different = np.flatnonzero(faces.people[rows, None] != faces.people[columns])
    if not len(different):
        return np.zeros(0), np.zeros(0), 0

    def comparable(scores: Floats, left: Templates, right: Templates) -> Floats:
        if calibration is None:
            return scores
        return calibration.standardised(scores, left.conditions, right.conditions)

    table = comparable(classifier.similarities(probes, references), probes, references)
    ranks = np.unique(np.geomspace(1, len(different), _RESCORED).round().astype(int))
    chosen = different[np.argsort(-table.ravel()[different])[ranks - 1]]
    scores = []
    for row, column in zip(*np.unravel_index(chosen, table.shape), strict=True):
        pair = probes[row : row + 1], references[column : column + 1]
        scores.append(comparable(classifier.scores(*pair, np.zeros(1, int))[0], *pair).item())
    repeats = 2 if np.array_equal(rows, columns) else 1
    return np.sort(scores)[::-1], ranks / repeats, len(different) // repeats


def _rising(knots: Floats) -> Floats:
    return np.asarray(np.maximum.accumulate(knots) + 1e-6 * np.arange(len(knots)))
