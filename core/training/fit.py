"""The parts of a model, each fitted to observations."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from sklearn.linear_model import LogisticRegression

from core.arrays import Bools, Floats, Ints, unit
from core.data.samples import CLEAR
from core.images.occluded_views import OCCLUDED_VIEWS
from core.methods.kda import Projection, fit_kda
from core.methods.kernel_space import cluster_centres, feature_space
from core.methods.kernels import Linear
from core.methods.occlusion_dictionary import occlusion_atoms
from core.methods.subspace import METHODS
from core.scoring.conditions import FIRST_OCCLUSION, POOR, UNUSABLE, Conditions
from core.scoring.scorer import Scorer
from core.scoring.template import Templates
from core.training.observations import Observations, over_coordinates
from core.training.recipe import MIN_PEOPLE, Recipe
from core.training.training_views import REPORTED_AS, Use

MOST_PAIRS = 1000
"""For one kind's occlusion model, whose cost is cubic in them."""
MOST_SUBSPACE_ROWS = 2000
MOST_CONDITION_ROWS = 20_000


@dataclass(frozen=True, eq=False)
class Faces:
    """Photos as the engine would describe and enrol them."""

    probes: Templates
    references: Templates
    people: Ints


def fit_projection(data: Observations, recipe: Recipe) -> Projection:
    """Covered and poor views count among each person's samples, so the projection ignores both."""
    seen = (data.uses == Use.VIEW) & (data.conditions != UNUSABLE)
    if recipe.projection == "kda":
        again = np.isin(data.uses, [Use.MIRROR, Use.RETAKEN]) & (data.conditions == CLEAR)
        data = data[seen | again]
        spaces = [feature_space(Linear(), f, f.shape[1]) for f in data.features]
        settings = recipe.dimension, recipe.shrinkage, recipe.kernel_weights
        return fit_kda(spaces, data.features, data.people, *settings, for_others=True)
    rows = np.flatnonzero(seen)
    sizes = np.bincount(data.people[rows])[data.people[rows]]
    data = data[rows[np.lexsort((data.people[rows], -sizes))][:MOST_SUBSPACE_ROWS]]
    dimension = min(recipe.dimension, len(np.unique(data.people)) - 1)
    subspace = METHODS[recipe.projection].fit(np.hstack(data.features), data.people, dimension)
    return over_coordinates(subspace.basis, subspace.mean @ subspace.basis, data)


def fit_conditions(data: Observations, covers: tuple[str, ...]) -> Conditions:
    kinds = np.array([REPORTED_AS.get(kind, kind) for kind in data.conditions.tolist()])
    truths = [np.isin(kinds, [POOR, UNUSABLE]), kinds == UNUSABLE, *(kinds == c for c in covers)]
    return Conditions(covers, fit_logits(data, truths))


def fit_logits(
    data: Observations, truths: Sequence[Bools], class_weight: str | None = None
) -> Projection:
    """A logistic regression for each truth. One that the photos never show is never reported."""
    rows = np.flatnonzero(np.isin(data.uses, [Use.VIEW, Use.GLANCE]))[:MOST_CONDITION_ROWS]
    samples = np.hstack([f[rows] for f in data.features])
    # Each kernel counts the same, whatever the scale of its feature.
    spreads = [np.full(f.shape[1], np.sqrt(f[rows].var(axis=0).sum())) for f in data.features]
    mean, scale = samples.mean(axis=0), np.concatenate(spreads).astype(np.float32)
    samples = (samples - mean) / scale
    directions, offsets = np.zeros((len(mean), len(truths))), np.full(len(truths), 20.0)
    for column, truth in enumerate(truths):
        if truth[rows].any():
            fitted = LogisticRegression(C=30, class_weight=class_weight, max_iter=300)
            fitted.fit(samples, truth[rows])
            directions[:, column] = fitted.coef_[0] / scale
            offsets[column] = mean @ directions[:, column] - fitted.intercept_[0]
    return over_coordinates(directions, offsets, data)


def fit_atoms(projection: Projection, data: Observations, kind: str, count: int) -> Floats:
    covered, clear = (data[rows[:MOST_PAIRS]].features for rows in data.pairs(kind))
    return unit(occlusion_atoms(projection, covered, clear, count)).astype(np.float32)


def fit_classifier(
    projection: Projection, data: Observations, covers: tuple[str, ...], recipe: Recipe
) -> Scorer:
    kinds = np.setdiff1d(data.conditions, [CLEAR, POOR, UNUSABLE]).tolist()
    atoms = {
        kind: fit_atoms(projection, data, kind, recipe.atoms)
        for kind in kinds
        if len(data.pairs(kind)[0])
    }
    points = unit(projection(data.features))
    seen = (data.uses == Use.VIEW) & (data.conditions != UNUSABLE)
    count = min(recipe.background, len(np.unique(data.people)))
    background = unit(cluster_centres(points[seen], data.people[seen], count, MIN_PEOPLE))

    clear = np.flatnonzero(seen & (data.conditions == CLEAR))[:2000]
    strangers = data.people[clear, None] != data.people[clear]
    alike = (points[clear] @ points[clear].T)[strangers]
    kinship = float(alike.mean() + 4.5 * alike.std())
    twins = len(OCCLUDED_VIEWS) * (recipe.twins and covers[: len(OCCLUDED_VIEWS)] == OCCLUDED_VIEWS)
    return Scorer(atoms, background, twins, kinship, recipe.weights)


def as_faces(
    data: Observations, projection: Projection, conditions: Conditions, classifier: Scorer
) -> Faces:
    """Put each photo's views together the way `Engine.describe` and `Engine.enrol` do."""
    points = unit(projection(data.features))
    labels = zip(data.photos.tolist(), data.conditions.tolist(), data.uses.tolist(), strict=True)
    row_of = {label: row for row, label in enumerate(labels)}
    shots = [(photo, kind) for photo, kind, use in row_of if use == Use.MIRROR]

    def rows(*uses: str) -> Ints:
        """Each shot's row for the first of `uses` that it has, or -1."""
        found = ([row_of[*shot, use] for use in uses if (*shot, use) in row_of] for shot in shots)
        return np.array([rows[0] if rows else -1 for rows in found])

    probabilities = conditions(data[rows(Use.GLANCE, Use.VIEW)].features)
    covered = probabilities[:, FIRST_OCCLUSION:].max(axis=1, initial=0)[:, None] >= 0.5
    single = points[rows(Use.VIEW)]
    both = unit(single + points[rows(Use.MIRROR)])
    twins = (rows(kind) for kind in conditions.covers[: classifier.twins])
    views = [both, *(both + points[twin] * ((twin[:, None] >= 0) & ~covered) for twin in twins)]
    return Faces(
        classifier.signatures(np.where(covered, both, single)[:, None], probabilities),
        classifier.signatures(np.stack(views, axis=1), probabilities),
        data.people[rows(Use.VIEW)],
    )
