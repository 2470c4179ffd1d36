"""Which of many pairs are worth sparse coding, told from a few matrix products.

Both functions follow the formula of `Scorer.scores`. No figure comes from them.
"""

import numpy as np
from scipy.linalg import orth

from core.arrays import Bools, Floats, Ints
from core.scoring.conditions import worn
from core.scoring.matcher import Matcher
from core.scoring.template import Templates
from core.scoring.thresholds import score_of_neg_log_fmr


def likeliest_first(
    matcher: Matcher, probes: Templates, references: Templates, chosen: Bools
) -> Ints:
    """The `chosen` (probe, reference) pairs, by their score if no occlusion atom were used."""
    levels = _levels(matcher, probes, references, _cosines(probes, references))
    levels -= matcher.calibration.margin(probes, references)[0]
    return np.argwhere(chosen)[np.argsort(-levels[chosen])]


def may_reach(matcher: Matcher, probes: Templates, gallery: Templates, threshold: float) -> Bools:
    """(probes, gallery): whether a pair could score that high, in the best case.

    That is when the atoms supply all of the reference that lies in their span, and the cohort
    leaves only the part of the margin that always stays.
    """
    atoms = np.concatenate([matcher.scorer.background[:0], *matcher.scorer.atoms.values()])
    span = orth(atoms.T) if len(atoms) else atoms.T
    in_span = np.square(gallery.vectors @ span).sum(axis=2).T[_views(probes, gallery)]
    rest = probes.vectors - probes.vectors @ span @ span.T
    outside = _cosines(matcher.scorer.templates(rest, probes.conditions), gallery)
    best = np.sqrt(in_span + np.maximum(outside, 0) ** 2)
    levels = (
        _levels(matcher, probes, gallery, best) - matcher.calibration.margin(probes, gallery)[1]
    )
    return score_of_neg_log_fmr(matcher.calibration.neg_log_fmr(levels)) >= threshold


def _views(probes: Templates, gallery: Templates) -> Ints:
    return worn(probes.conditions, gallery.vectors.shape[1] - 1)


def _cosines(probes: Templates, gallery: Templates) -> Floats:
    views, cosines = _views(probes, gallery), np.empty((len(probes), len(gallery)), np.float32)
    for view in np.unique(views):
        cosines[views == view] = probes.vectors[views == view, 0] @ gallery.vectors[:, view].T
    return cosines


def _levels(matcher: Matcher, probes: Templates, gallery: Templates, cosines: Floats) -> Floats:
    """If each face explained all of the probe that such a cosine allows."""
    settings = matcher.scorer.settings
    cohort = probes.cohort_means[:, :1] + gallery.cohort_means.T[_views(probes, gallery)]
    scores = (
        settings.similarity_weight * cosines
        + settings.residual_weight * (1 - np.sqrt(1 - np.clip(cosines, 0, 1) ** 2))
        - settings.cohort_weight * cohort
    )
    return matcher.calibration.standardised(scores, probes.conditions, gallery.conditions)
