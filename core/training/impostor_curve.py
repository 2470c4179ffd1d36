"""Fits the curve from impostor score to false match rate (FMR), and extrapolates its tail."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import product

import numpy as np

from core.arrays import Bools, Floats, Ints
from core.data.captured import LabelledTemplates
from core.errors import DataError
from core.scoring.calibration import Calibration, states
from core.scoring.conditions import is_unusable, worn
from core.scoring.matcher import Matcher
from core.scoring.scorer import Scorer
from core.scoring.template import Templates

GRID = np.array([0.01, 0.05, 0.15, 0.3, 0.5, 0.75, 1, 1.5, 2, 2.5, 3, 3.5, 4, 4.5])
"""The values of -log10 FMR that are measured. Beyond them, wrong labels outnumber look-alikes."""
EXCEEDANCES = 10
"""A rate is measured only if at least this many pairs score above its threshold."""
FEWEST_PAIRS = 100
MOST_FACES = 4000
"""The most probes, and the most references, in one table of scores."""

_RESCORED = 250
_TAIL = 5
_SURELY_ALIKE = 1.7
"""A -log10 FMR past which no face is called a mismatch: only 1 stranger in 50 reaches it."""

Trial = tuple[Scorer, LabelledTemplates]
"""A scorer, and faces of people that it was not fitted to."""


@dataclass(frozen=True, eq=False)
class Tail:
    levels: Floats
    """The score that impostors reach at each of the first few rates of `GRID`."""
    pairs: int


def fit_calibration(trials: Sequence[Trial]) -> Calibration:
    clear = _tail(trials, 0, 0)
    if clear is None:
        raise DataError("Too few clear faces to set thresholds. Give photos of more people.")
    # A straight line in the logarithm of the rate falls slower than the tails seen, so past what
    # was measured it errs towards "unknown".
    measured = GRID[: len(clear.levels)]
    slope = max(np.polyfit(measured[-_TAIL:], clear.levels[-_TAIL:], 1)[0], 1e-3)
    levels = np.array([clear.levels[0] - 10, *clear.levels, clear.levels[-1] + 10])
    rates = np.array([0, *measured, measured[-1] + 10 / slope])
    curve = Calibration(np.zeros((1, 1)), np.ones((1, 1)), _rising(levels), rates, clear.pairs)
    curve = with_new_states(curve, trials)
    return replace(curve, least_genuine=_least_genuine(curve, trials))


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
    at_default = lines @ [calibration.level(4.0), 1]
    strictest = np.unravel_index(np.nanargmax(at_default), at_default.shape)
    lines[np.isnan(at_default)] = lines[strictest]
    return replace(calibration, stretches=lines[..., 0], shifts=lines[..., 1])


def refit(calibration: Calibration, trial: Trial) -> tuple[Calibration, dict[float, float]]:
    """Refits the curve to these faces' impostor scores, whatever their conditions.

    The curve rises where they score above it even after their camera margins are subtracted, and
    falls only where they score below it without those. Beyond the measured rates it runs parallel
    to the old curve, and never below it. The second result maps each measured nominal rate to the
    rate that the old curve really gave.
    """
    scorer, faces = trial
    usable = np.flatnonzero(~is_unusable(faces.probes.conditions))
    bare, ranks, pairs = _impostors(scorer, faces, usable, usable, calibration)
    if pairs < FEWEST_PAIRS:
        raise DataError(
            f"Calibration needs {FEWEST_PAIRS} pairs of different people, such as one photo each "
            f"of 15 people, and there are {pairs}."
        )
    adjusted, _, _ = _impostors(scorer, faces, usable, usable, calibration, with_margin=True)
    measured = GRID[pairs / 10**GRID >= EXCEEDANCES]
    # Take the score two standard errors higher, to allow for sampling error.
    beyond = pairs / 10**measured
    cautious = beyond - 2 * np.sqrt(beyond * (1 - beyond / pairs))
    old = calibration.level(measured)
    new = np.clip(old, np.interp(cautious, ranks, adjusted), np.interp(cautious, ranks, bare))
    further = np.union1d(GRID, calibration.neg_log_fmrs)
    further = further[further > measured[-1]]
    onward = calibration.level(further) + max(new[-1] - old[-1], 0)
    refitted = replace(
        calibration,
        levels=_rising(np.concatenate([[new[0] - 10], new, onward])),
        neg_log_fmrs=np.concatenate([[0], measured, further]),
        pairs=pairs,
    )
    accepted = np.interp(-old, -adjusted, ranks, left=0) / pairs
    whole = zip(measured.tolist(), accepted.tolist(), strict=True)
    return refitted, {10**-e: share for e, share in whole if e.is_integer()}


def lowest_rate(pairs: int) -> float:
    """The lowest false match rate that calibration on this many pairs measures."""
    return float(10 ** -GRID[pairs / 10**GRID >= EXCEEDANCES][-1])


def _tail(trials: Sequence[Trial], probe_state: int, reference_state: int) -> Tail | None:
    levels, counts = [], []
    for scorer, faces in trials:
        state = states(faces.probes.conditions).argmax(axis=1)
        state[is_unusable(faces.probes.conditions)] = -1
        rows, columns = (np.flatnonzero(state == s) for s in (probe_state, reference_state))
        scores, ranks, pairs = _impostors(scorer, faces, rows, columns)
        if pairs:
            levels.append(np.interp(pairs / 10**GRID, ranks, scores))
            counts.append(pairs)
    total = sum(counts)
    if total < FEWEST_PAIRS:
        return None
    measured = total / 10**GRID >= EXCEEDANCES
    return Tail(np.average(levels, axis=0, weights=counts)[measured], total)


def pair_levels(
    scorer: Scorer,
    calibration: Calibration | None,
    probes: Templates,
    references: Templates,
    pairs: Ints,
) -> Floats:
    """Returns each (probe row, reference row) pair's verification level, before any margin."""
    levels = []
    for row, column in pairs.tolist():
        probe, reference = probes[row : row + 1], references[column : column + 1]
        score, _ = scorer.scores(probe, reference, np.zeros(1, int))
        levels.append(_levels(calibration, score, probe, reference).item())
    return np.array(levels)


def impostor_pairs(left: LabelledTemplates, right: LabelledTemplates) -> Bools:
    return np.asarray(left.people[:, None] != right.people)


def _levels(
    calibration: Calibration | None, scores: Floats, probes: Templates, references: Templates
) -> Floats:
    if calibration is None:
        return scores
    return calibration.standardised(scores, probes.conditions, references.conditions)


def _impostors(
    scorer: Scorer,
    faces: LabelledTemplates,
    rows: Ints,
    columns: Ints,
    calibration: Calibration | None = None,
    with_margin: bool = False,
) -> tuple[Floats, Floats, int]:
    """Returns some impostor scores in falling order, the rank of each, and the number of pairs.

    All pairs are ranked by similarity, and those at log-spaced ranks are scored in full, as
    verification would. Two photos make one pair, whichever of them is the probe.
    """
    left, right = (faces[side[:: -(-len(side) // MOST_FACES) or 1]] for side in (rows, columns))
    probes, references = left.probes, right.references
    different = np.flatnonzero(impostor_pairs(left, right))
    if not len(different):
        return np.zeros(0), np.zeros(0), 0
    table = _levels(calibration, scorer.similarities(probes, references), probes, references)
    margins = np.zeros_like(table)
    if calibration and with_margin:
        margins = calibration.margin(probes, references)[0]
    ranks = np.unique(np.geomspace(1, len(different), _RESCORED).round().astype(int))
    chosen = different[np.argsort((margins - table).ravel()[different])[ranks - 1]]
    pairs = np.column_stack(np.unravel_index(chosen, table.shape))
    scores = pair_levels(scorer, calibration, probes, references, pairs) - margins.flat[chosen]
    repeats = 2 if np.array_equal(rows, columns) else 1
    return np.sort(scores)[::-1], ranks / repeats, len(different) // repeats


def _least_genuine(calibration: Calibration, trials: Sequence[Trial]) -> float:
    """Returns the -log10 FMR that 98% of clear or masked genuine pairs reach, or 0 if too few."""
    found = []
    for scorer, faces in trials:
        wears = np.where(is_unusable(faces.probes.conditions), -1, worn(faces.probes.conditions))
        wears[faces.probes.conditions[:, 0] > 0.5] = -1  # leave out poor photos
        left, right = faces[np.isin(wears, (0, 1))], faces[wears == 0]
        genuine = ~impostor_pairs(left, right) & (left.paths[:, None] != right.paths)
        table = Matcher(scorer, calibration).resemblance(left.probes, right.references)
        found += table[genuine].tolist()
    if len(found) < FEWEST_PAIRS:
        return 0.0
    return min(float(np.quantile(found, 0.02)), _SURELY_ALIKE)


def _rising(levels: Floats) -> Floats:
    return np.asarray(np.maximum.accumulate(levels) + 1e-6 * np.arange(len(levels)))
