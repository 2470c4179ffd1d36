"""Fitting the camera margin to sets of photos that were each taken by one camera."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np
from scipy import optimize, sparse

from core.arrays import Bools, Floats
from core.data.captured import LabelledTemplates
from core.errors import DataError
from core.scoring.calibration import Calibration
from core.scoring.camera_margin import SIGNS, CameraMargin
from core.scoring.conditions import is_unusable
from core.scoring.scorer import Scorer
from core.scoring.thresholds import DEFAULT_FALSE_MATCH_RATE
from core.training.impostor_curve import impostor_pairs, pair_levels
from core.training.recipe import Recipe

QUANTILES = 32
BASE = 0.4
"""The least margin of any pair, as a share of the gap between the levels of 1 in 1,000 and 10,000.

Photos from anywhere but the training set have a little in common, whatever their cameras.
"""
_BASE_COST = 4
"""The extra cost of the base margin, which also applies to pairs from two different cameras."""
_CANDIDATES = 1500
"""How many of a group's most alike pairs are scored. The others cannot affect its margin."""


def look_quantiles(looks: Floats) -> Floats:
    """Returns the quantiles of each number of a look, given photos from many cameras."""
    return np.asarray(np.quantile(looks, (np.arange(QUANTILES) + 0.5) / QUANTILES, axis=0))


def fit_margin(
    scorer: Scorer,
    calibration: Calibration,
    quantiles: Floats,
    cameras: Sequence[LabelledTemplates],
    recipe: Recipe,
) -> CameraMargin:
    """The least margin that holds the default false match rate at each camera.

    The rate must hold among all of a camera's pairs, and among those whose light agrees most.
    Bounding the mean level of a group's highest e x rate pairs (its conditional value at risk) does
    that for an exponential tail, by a linear program. No weight falls below that of `calibration`.
    """
    margin = replace(
        CameraMargin.flat(),
        quantiles=quantiles,
        kept=1.0,
        agreements=recipe.margin_agreements,
    )
    threshold = float(calibration.level(-np.log10(DEFAULT_FALSE_MATCH_RATE)))
    unit = threshold - float(calibration.level(-np.log10(10 * DEFAULT_FALSE_MATCH_RATE)))
    groups = [group for faces in cameras for group in _groups(scorer, calibration, margin, faces)]

    # The unknowns are the weights; then for each group a level t, and each pair's surplus over it.
    cost = np.mean([signs.mean(axis=0) for _, signs, _ in groups], axis=0)
    cost[0] *= _BASE_COST
    by_weight, by_group, limits = [], [], []
    base, *least = calibration.margin.weights.tolist()
    bounds: list[tuple[float | None, float | None]] = [(base or BASE * unit, None)]
    bounds += [(weight, None) for weight in least]
    for levels, signs, pairs in groups:
        count, highest = len(levels), max(np.e * DEFAULT_FALSE_MATCH_RATE * pairs, 1)
        by_weight += [-signs, np.zeros((1, len(SIGNS)))]
        surplus = sparse.hstack([-np.ones((count, 1)), -sparse.eye(count)])
        by_group.append(sparse.vstack([surplus, [[1, *[1 / highest] * count]]]))
        limits += [*-levels, threshold - recipe.margin_headroom * unit]
        bounds += [(None, None)] + [(0, None)] * count
    constraints = sparse.hstack([np.vstack(by_weight), sparse.block_diag(by_group)])
    costs = np.pad(cost + 1e-3, (0, len(bounds) - len(cost)))
    result = optimize.linprog(costs, constraints, limits, bounds=bounds)
    if not result.success:
        raise DataError(
            "No camera margin holds the false match rate on these photos. Check that each "
            "--camera folder is from one camera, and that nobody is in it under two names."
        )
    weights = result.x[: len(SIGNS)]
    one_camera = float(weights[:-1].sum())
    flat = recipe.margin_without_look
    unknown = (flat, 0.0) if flat else (one_camera, one_camera)
    return replace(margin, weights=weights, without_look=unknown)


def _groups(
    scorer: Scorer, calibration: Calibration, margin: CameraMargin, faces: LabelledTemplates
) -> Iterator[tuple[Floats, Floats, int]]:
    """Yields the top impostors' levels and signs, and the count of pairs, for each group."""
    faces = faces[~is_unusable(faces.probes.conditions)]
    probes, references = faces.probes, faces.references
    signs = margin.signs(probes, references)
    table = scorer.similarities(probes, references)
    table = calibration.standardised(table, probes.conditions, references.conditions)
    impostors = impostor_pairs(faces, faces)
    if not impostors.any():
        raise DataError("Each --camera folder needs usable photos of at least two people.")
    light = signs[..., SIGNS.index("one light")]
    one_light: Bools = impostors & (light >= np.quantile(light[impostors], 0.9))
    for group in (impostors, one_light):
        pairs = np.argwhere(group)[np.argsort(-table[group])[:_CANDIDATES]]
        levels = pair_levels(scorer, calibration, probes, references, pairs)
        yield levels, signs[*pairs.T], int(group.sum())
