"""Features of every training view, in the coordinates of each kernel's feature space."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import chain

import numpy as np

from core.arrays import Bools, Floats, Ints, Words
from core.data.samples import CLEAR
from core.methods.kda import Projection
from core.methods.kernel_space import (
    CHUNK,
    KernelMap,
    cluster_centres,
    feature_space,
    orthonormal_map,
)
from core.methods.kernels import Kernel, Linear
from core.training.recipe import MIN_PEOPLE, Recipe
from core.training.training_views import Use


@dataclass(frozen=True, eq=False)
class Observations:
    """One row for each view."""

    features: Sequence[Floats]
    """One array for each kernel."""
    photos: Ints
    people: Ints
    conditions: Words
    uses: Words

    def __len__(self) -> int:
        return len(self.photos)

    def __getitem__(self, rows: Ints | Bools) -> "Observations":
        labels = self.photos[rows], self.people[rows], self.conditions[rows], self.uses[rows]
        return Observations([samples[rows] for samples in self.features], *labels)

    @classmethod
    def joined(cls, parts: Sequence["Observations"]) -> "Observations":
        return cls(
            [np.concatenate(arrays) for arrays in zip(*(p.features for p in parts), strict=True)],
            np.concatenate([part.photos for part in parts]),
            np.concatenate([part.people for part in parts]),
            np.concatenate([part.conditions for part in parts]),
            np.concatenate([part.uses for part in parts]),
        )

    def pairs(self, kind: str) -> tuple[Ints, Ints]:
        """Covered rows, and the clear row of the same photo or else of the same person."""
        clear = np.flatnonzero((self.conditions == CLEAR) & (self.uses == Use.VIEW))
        by_photo = dict(zip(self.photos[clear], clear, strict=True))
        by_person = dict(zip(self.people[clear], clear, strict=True))
        covered = np.flatnonzero((self.conditions == kind) & (self.uses == Use.VIEW))
        partners = [
            by_photo.get(self.photos[i], by_person.get(self.people[i], -1)) for i in covered
        ]
        paired = np.array(partners, int) >= 0
        return covered[paired], np.array(partners, int)[paired]


def in_feature_spaces(
    photos: Iterable[Observations], recipe: Recipe
) -> tuple[list[KernelMap], Observations]:
    """Give each kernel a basis from the first photos, and keep only coordinates in those.

    So memory grows by a fixed amount for each view, however long the features are.
    """
    photos = iter(photos)
    first = next(_batches(photos, 3 * recipe.basis_size))
    spaces = [
        space_for(term.kernel_for(samples), samples, first.people, recipe)
        for term, samples in zip(recipe.terms, first.features, strict=True)
    ]
    parts = [
        replace(batch, features=[to(f) for to, f in zip(spaces, batch.features, strict=True)])
        for batch in chain([first], _batches(photos, CHUNK))
    ]
    del first
    return spaces, Observations.joined(parts)


def space_for(kernel: Kernel, samples: Floats, people: Ints, recipe: Recipe) -> KernelMap:
    """A linear kernel's basis folds into an explicit map, so it never reaches the model file."""
    if recipe.exact_basis or isinstance(kernel, Linear):
        return feature_space(kernel, samples, recipe.basis_size)
    count = min(recipe.basis_size, max(len(samples) // MIN_PEOPLE, 1))
    return orthonormal_map(kernel, cluster_centres(samples, people, count, MIN_PEOPLE))


def over_coordinates(directions: Floats, offset: Floats, data: Observations) -> Projection:
    """A linear map of the coordinates of all kernels side by side."""
    ends = np.cumsum([samples.shape[1] for samples in data.features])
    blocks = np.split(directions.astype(np.float32), ends[:-1])
    maps = tuple(KernelMap(Linear(), None, block) for block in blocks)
    return Projection(maps, offset.astype(np.float32), (1 / len(maps),) * len(maps))


def over_features(projection: Projection, spaces: Sequence[KernelMap]) -> Projection:
    """A projection of coordinates, as one of the features that they came from."""
    terms = zip(spaces, projection.maps, strict=True)
    return replace(projection, maps=tuple(space.then(term.coefficients) for space, term in terms))


def _batches(photos: Iterator[Observations], rows: int) -> Iterator[Observations]:
    waiting: list[Observations] = []
    for photo in photos:
        waiting.append(photo)
        if sum(map(len, waiting)) >= rows:
            batch, waiting = Observations.joined(waiting), []
            yield batch
    if waiting:
        yield Observations.joined(waiting)
