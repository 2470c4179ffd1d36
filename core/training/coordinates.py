"""Features as coordinates in each kernel's feature space, where every later fit is linear."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from itertools import chain

import numpy as np

from core.arrays import Floats, Words
from core.data.captured import Captured
from core.methods.kda import Projection
from core.methods.kernel_space import (
    CHUNK,
    KernelMap,
    cluster_centres,
    feature_space,
    orthonormal_map,
)
from core.methods.kernels import Kernel, Linear
from core.pipeline.capture import PLAIN
from core.training.recipe import MIN_PEOPLE, Recipe, Term


def in_feature_spaces(
    photos: Iterable[Captured], terms: Sequence[Term], recipe: Recipe
) -> tuple[dict[str, KernelMap], Captured]:
    """Fits each kernel's basis to the first photos, and returns all views as coordinates in it.

    Only the coordinates are kept, so the memory per view does not depend on the features' length.
    """
    photos = iter(photos)
    first = Captured.joined(_first_rows(photos, 2 * recipe.basis_size))
    spaces = {}
    for term in terms:
        samples = plain_views(first)[term.feature]
        spaces[str(term)] = _space(term.kernel_for(samples), samples, first.people, recipe)
    batches = map(Captured.joined, iter(lambda: _first_rows(photos, CHUNK // 2), []))
    return spaces, Captured.joined(in_spaces(batch, spaces) for batch in chain([first], batches))


def in_spaces(data: Captured, spaces: Mapping[str, KernelMap]) -> Captured:
    """Replaces features by their coordinates in `spaces`, keyed `FEATURE` or `FEATURE:KERNEL`."""
    taken, coordinates = data.captures.taken, {}
    for name, space in spaces.items():
        coordinates[name] = np.zeros((*taken.shape, space.coefficients.shape[1]), np.float32)
        coordinates[name][taken] = space(data.captures.features[name.partition(":")[0]][taken])
    return replace(data, captures=replace(data.captures, features=coordinates))


def plain_views(data: Captured) -> dict[str, Floats]:
    return {name: array[:, PLAIN] for name, array in data.captures.features.items()}


def over_coordinates(directions: Floats, offset: Floats, sizes: Sequence[int]) -> Projection:
    """Splits a linear map of all kernels' concatenated coordinates into one map per kernel."""
    blocks = np.split(directions.astype(np.float32), np.cumsum(sizes)[:-1])
    maps = tuple(KernelMap(Linear(), None, block) for block in blocks)
    return Projection(maps, offset.astype(np.float32), (1 / len(maps),) * len(maps))


def over_features(projection: Projection, spaces: Mapping[str, KernelMap]) -> Projection:
    """Turns a projection of coordinates into the same projection of the original features."""
    terms = zip(spaces.values(), projection.maps, strict=True)
    return replace(projection, maps=tuple(space.then(term.coefficients) for space, term in terms))


def _space(kernel: Kernel, samples: Floats, people: Words, recipe: Recipe) -> KernelMap:
    """Fits a kernel's feature space, with cluster centres as its basis unless `exact_basis`.

    A linear kernel may use the samples themselves, since its basis never reaches the model file.
    """
    if recipe.exact_basis or isinstance(kernel, Linear):
        return feature_space(kernel, samples, recipe.basis_size)
    count = min(recipe.basis_size, max(len(samples) // MIN_PEOPLE, 1))
    return orthonormal_map(kernel, cluster_centres(samples, people, count, MIN_PEOPLE))


def _first_rows(photos: Iterator[Captured], rows: int) -> list[Captured]:
    taken: list[Captured] = []
    while rows > 0 and (photo := next(photos, None)):
        taken.append(photo)
        rows -= len(photo)
    return taken
