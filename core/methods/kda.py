"""Regularised kernel discriminant analysis, over one kernel or several (eq. 6, 21 and 22)."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from core.arrays import Floats, Ints
from core.methods.kernel_space import CHUNK, KernelMap

Features = Sequence[Floats]
"""One (n, d_m) array for each kernel, with the same samples in the same order."""


@dataclass(frozen=True, eq=False)
class Projection:
    """y = V' (phi(x) - mean) of eq. 13 and 15, as a sum of one term per kernel."""

    maps: tuple[KernelMap, ...]
    offset: Floats
    weights: tuple[float, ...]
    """Each kernel's gamma in eq. 21. The maps already include them."""

    def __call__(self, features: Features) -> Floats:
        terms = (term(samples) for term, samples in zip(self.maps, features, strict=True))
        return sum(terms, -self.offset)

    def kernel(self, a: Features, b: Features) -> Floats:
        """The ensemble kernel of eq. 21."""
        parts = zip(self.weights, self.maps, a, b, strict=True)
        return np.asarray(sum(weight * term.kernel(x, y) for weight, term, x, y in parts))


@dataclass(frozen=True, eq=False)
class Scatter:
    """The mean, and the covariances within and between classes, of labelled samples."""

    mean: Floats
    within: Floats
    between: Floats
    classes: int

    @classmethod
    def of(cls, spaces: Sequence[KernelMap], features: Features, labels: Ints) -> "Scatter":
        """The scatter in the coordinates of all `spaces` side by side, summed chunk by chunk."""
        _, classes, sizes = np.unique(labels, return_inverse=True, return_counts=True)
        dimension = sum(space.coefficients.shape[1] for space in spaces)
        sums, moment = np.zeros((len(sizes), dimension)), np.zeros((dimension, dimension))
        for start in range(0, len(labels), CHUNK):
            rows = np.s_[start : start + CHUNK]
            parts = zip(spaces, features, strict=True)
            chunk = np.hstack([space(samples[rows]) for space, samples in parts], dtype=np.float64)
            np.add.at(sums, classes[rows], chunk)
            moment += chunk.T @ chunk
        mean = sums.sum(axis=0) / len(labels)
        sums /= np.sqrt(sizes)[:, None]
        explained = sums.T @ sums
        within = (moment - explained) / len(labels)
        return cls(mean, within, explained / len(labels) - np.outer(mean, mean), len(sizes))

    def discriminants(self, scale: Floats, dimension: int, shrinkage: float) -> Floats:
        """The leading solutions of between v = lambda (within + ridge) v, as columns.

        Coordinates are multiplied by `scale` first. The ridge is `shrinkage` times the mean
        variance of all samples, and each v' (within + ridge) v is one.

        The classes give one direction fewer than their number. Any more go to the coordinates
        that vary most, which is where other people are likeliest to differ.
        """
        from scipy.linalg import eigh

        between, within = (
            matrix * scale * scale[:, None] for matrix in (self.between, self.within)
        )
        size = len(scale)
        variances = within.diagonal() + between.diagonal()
        within[np.diag_indices(size)] += shrinkage * variances.mean()
        if dimension >= self.classes:
            between[np.diag_indices(size)] += 1e-3 * variances
        leading = size - min(dimension, size), size - 1
        _, vectors = eigh(
            between, within, subset_by_index=leading, overwrite_a=True, overwrite_b=True
        )
        return np.asarray(vectors[:, ::-1])


def fit_kda(
    spaces: Sequence[KernelMap],
    features: Features,
    labels: Ints,
    dimension: int,
    shrinkage: float,
    weights: Sequence[float] | None = None,
    rounds: int = 4,
    for_others: bool = False,
) -> Projection:
    """Learn a projection to at most `dimension` coordinates from labelled samples.

    `spaces` holds an orthonormal map for each kernel. Unless `weights` fixes them, the kernels'
    weights are learned in turn with the projection, `rounds` times. There are fewer coordinates
    than classes, unless the projection is `for_others`: people who are not among the samples.
    """
    scatter = Scatter.of(spaces, features, labels)
    dimension = dimension if for_others else min(dimension, scatter.classes - 1)
    sizes = [space.coefficients.shape[1] for space in spaces]
    ends = np.cumsum(sizes)
    blocks = [np.s_[end - size : end] for end, size in zip(ends, sizes, strict=True)]

    def solve(gammas: Floats) -> Floats:
        scale = np.repeat(np.sqrt(gammas), sizes)
        return np.asarray(scatter.discriminants(scale, dimension, shrinkage) * scale[:, None])

    if weights is None:
        variances = np.array(
            [np.trace(scatter.within[b, b] + scatter.between[b, b]) for b in blocks]
        )
        shares = np.full(len(spaces), 1 / len(spaces))
        for _ in range(rounds if len(spaces) > 1 else 0):
            shares = _shares(solve(shares / variances), blocks, variances)
        gammas = shares / variances
    else:
        gammas = np.array(weights, float)
    gammas = gammas / gammas.sum()

    directions = solve(gammas).astype(spaces[0].coefficients.dtype)
    maps = tuple(space.then(directions[block]) for space, block in zip(spaces, blocks, strict=True))
    offset = (scatter.mean @ directions).astype(directions.dtype)
    return Projection(maps, offset, tuple(gammas.tolist()))


def _shares(directions: Floats, blocks: Sequence[slice], variances: Floats) -> Floats:
    """The best kernel weights for fixed directions, as shares of the total variance.

    With the directions fixed, the weights change eq. 22 only through its ridge, which is
    proportional to sum_m variance_m |V_m|^2 / share_m. Over non-negative shares that sum to one,
    that is least where share_m is proportional to the root of its numerator.
    """
    roots = np.sqrt(variances * [np.square(directions[block]).sum() for block in blocks])
    return np.asarray(roots / roots.sum())
