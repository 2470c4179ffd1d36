"""The projection, the scorer and the conditions, each fitted to captured views."""

from collections.abc import Sequence

import numpy as np
from sklearn.linear_model import LogisticRegression

from core.arrays import Bools, Floats, Ints, unit
from core.data.captured import Captured
from core.data.samples import CLEAR
from core.methods.kda import Projection, fit_kda
from core.methods.kernel_space import cluster_centres, feature_space
from core.methods.kernels import Linear
from core.methods.occlusion_dictionary import occlusion_atoms
from core.methods.subspace import METHODS
from core.pipeline.capture import MIRROR, PLAIN
from core.scoring.conditions import POOR
from core.scoring.scorer import Scorer
from core.training.coordinates import over_coordinates, plain_views
from core.training.recipe import MIN_PEOPLE, Recipe
from core.training.training_views import RETAKEN

MOST_PAIRS = 1000
"""The most pairs used to fit one kind of occlusion. The cost is cubic in their number."""
MOST_SUBSPACE_ROWS = 2000


def fit_projection(data: Captured, recipe: Recipe) -> Projection:
    """Fits the projection. Occluded and poor views are included, so it learns to ignore both."""
    _, people = np.unique(data.people, return_inverse=True)
    arrays = list(data.captures.features.values())
    if recipe.projection == "kda":
        clear = data.labels == CLEAR
        samples = [np.vstack([views[:, PLAIN], views[clear, MIRROR]]) for views in arrays]
        spaces = [feature_space(Linear(), rows, rows.shape[1]) for rows in samples]
        settings = recipe.dimension, recipe.shrinkage, recipe.kernel_weights
        return fit_kda(
            spaces, samples, np.append(people, people[clear]), *settings, for_others=True
        )
    rows = np.lexsort((people, -np.bincount(people)[people]))[:MOST_SUBSPACE_ROWS]
    dimension = min(recipe.dimension, len(np.unique(people[rows])) - 1)
    side_by_side = np.hstack([views[rows, PLAIN] for views in arrays])
    subspace = METHODS[recipe.projection].fit(side_by_side, people[rows], dimension)
    sizes = [views.shape[2] for views in arrays]
    return over_coordinates(subspace.basis, subspace.mean @ subspace.basis, sizes)


def fit_scorer(projection: Projection, data: Captured, recipe: Recipe) -> Scorer:
    data = data[data.labels != RETAKEN]
    kinds = np.setdiff1d(data.labels, [CLEAR, POOR]).tolist()
    atoms = {
        kind: fit_atoms(projection, data, kind, recipe.atoms)
        for kind in kinds
        if len(occlusion_pairs(data, kind)[0])
    }
    points = unit(projection(list(plain_views(data).values())))
    count = min(recipe.background, len(np.unique(data.people)))
    background = unit(cluster_centres(points, data.people, count, MIN_PEOPLE))

    clear = np.flatnonzero(data.labels == CLEAR)[:2000]
    strangers = (points[clear] @ points[clear].T)[data.people[clear, None] != data.people[clear]]
    return Scorer(atoms, background, recipe.scorer, float(strangers.mean() + 4.5 * strangers.std()))


def fit_atoms(projection: Projection, data: Captured, kind: str, count: int) -> Floats:
    occluded, clear = (
        list(plain_views(data[rows[:MOST_PAIRS]]).values()) for rows in occlusion_pairs(data, kind)
    )
    return unit(occlusion_atoms(projection, occluded, clear, count)).astype(np.float32)


def occlusion_pairs(data: Captured, kind: str) -> tuple[Ints, Ints]:
    """Pairs each row of `kind` with a clear row of the same photo, or else of the same person."""
    clear = np.flatnonzero(data.labels == CLEAR)
    by_photo = dict(zip(data.paths[clear], clear, strict=True))
    by_person = dict(zip(data.people[clear], clear, strict=True))
    occluded = np.flatnonzero(data.labels == kind)
    partners = np.array(
        [by_photo.get(data.paths[i], by_person.get(data.people[i], -1)) for i in occluded], int
    )
    return occluded[partners >= 0], partners[partners >= 0]


def fit_logits(
    data: Captured, truths: Sequence[Bools], class_weight: str | None = None
) -> Projection:
    """Fits a logistic regression to each of `truths`. One with no examples is never predicted."""
    features = list(plain_views(data).values())
    samples = np.hstack(features)
    # Each feature counts the same, whatever its scale.
    spreads = [np.full(f.shape[1], np.sqrt(f.var(axis=0).sum())) for f in features]
    mean, scale = samples.mean(axis=0), np.concatenate(spreads).astype(np.float32)
    samples = (samples - mean) / scale
    directions, offsets = np.zeros((len(mean), len(truths))), np.full(len(truths), 20.0)
    for column, truth in enumerate(truths):
        if truth.any():
            fitted = LogisticRegression(C=30, class_weight=class_weight, max_iter=300)
            fitted.fit(samples, truth)
            directions[:, column] = fitted.coef_[0] / scale
            offsets[column] = mean @ directions[:, column] - fitted.intercept_[0]
    return over_coordinates(directions, offsets, [f.shape[1] for f in features])
