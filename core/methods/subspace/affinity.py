"""How alike the training samples are to each other, and the scatter matrices that follow."""

from dataclasses import dataclass

import numpy as np
from scipy import linalg, optimize, sparse
from sklearn.neighbors import NearestNeighbors

from core.arrays import Floats, Ints
from core.errors import DataError
from core.methods.subspace.base import Span

CODED_OVER = 256
"""A sample is coded over at most this many of its nearest neighbours."""


@dataclass(frozen=True, eq=False)
class Pairs:
    """Every ordered pair of different samples of one class."""

    first: Ints
    second: Ints
    class_size: Ints

    @classmethod
    def within(cls, classes: Ints) -> "Pairs":
        members = sparse.coo_array((np.ones(len(classes)), (np.arange(len(classes)), classes)))
        first, second = (members @ members.T).nonzero()
        first, second = first[first != second], second[first != second]
        if not first.size:
            raise DataError("This projection needs two or more photos of at least one person.")
        return cls(first, second, np.bincount(classes)[classes[first]])

    def squared_distances(self, points: Floats) -> Floats:
        chunks = np.array_split(np.arange(len(self.first)), len(self.first) // 4096 + 1)
        return np.concatenate(
            [np.square(points[self.first[i]] - points[self.second[i]]).sum(axis=1) for i in chunks]
        )

    def scatter(self, points: Floats, weights: Floats) -> Floats:
        """X' L X for the Laplacian L of the graph with these symmetric weights."""
        graph = sparse.csr_array((weights, (self.first, self.second)), (len(points),) * 2)
        product: Floats = points.T @ (graph.sum(axis=1)[:, None] * points - graph @ points)
        return product


@dataclass(frozen=True, eq=False)
class Scatters:
    """The criterion tr(B' between B) / tr(B' within B), in the axes of a `Span`."""

    between: Floats
    within: Floats
    """With `floor` added to its diagonal."""
    floor: float
    """The within-class scatter in every direction outside the span."""

    @classmethod
    def regularised(cls, between: Floats, within: Floats, span: Span, ridge: float) -> "Scatters":
        """Add `ridge` times the mean diagonal that `within` has over the original features."""
        spread = max(np.trace(within), 1e-9 * np.trace(between))
        floor = ridge * float(spread) / len(span.mean)
        return cls(between, within + floor * np.eye(len(within)), floor)

    @classmethod
    def local_fisher(cls, span: Span, pairs: Pairs, affinity: Floats, ridge: float) -> "Scatters":
        """Sugiyama's local scatters; with an affinity of one they are Fisher's.

        A pair of one class weighs A / n_c within and A (1/n - 1/n_c) between. Every other pair
        weighs 1/n between, and that weight on all pairs would give the total scatter.
        """
        n = len(span.points)
        within = pairs.scatter(span.points, affinity / pairs.class_size)
        local = pairs.scatter(span.points, (affinity - 1) / n) - within
        return cls.regularised(span.points.T @ span.points + local, within, span, ridge)

    def leading(self, count: int) -> Floats:
        """The generalised eigenvectors with the largest eigenvalues, scaled to v' within v = 1."""
        size = len(self.within)
        vectors: Floats = linalg.eigh(
            self.between, self.within, subset_by_index=(size - count, size - 1)
        )[1]
        return vectors[:, ::-1]


def local_scaling(points: Floats, pairs: Pairs, neighbour: int) -> Floats:
    """exp(-d^2 / (s_i s_j)), where s is the distance to a sample's k-th nearest classmate."""
    squared = pairs.squared_distances(points)
    by_sample = np.lexsort((squared, pairs.first))
    start = np.searchsorted(pairs.first[by_sample], np.arange(len(points)))
    kth = np.minimum(neighbour, pairs.class_size - 1) - 1
    scales = (
        squared[by_sample[start[pairs.first] + kth]] * squared[by_sample[start[pairs.second] + kth]]
    )
    affinity: Floats = np.exp(-squared / np.maximum(np.sqrt(scales), 1e-300))
    return affinity


def convex_codes(points: Floats) -> sparse.csr_array:
    """Row i holds the non-negative weights, summing to one, that best rebuild sample i.

    With D the other samples less sample i, minimising |D u|^2 + (sum(u) - 1)^2 over u >= 0 gives
    a multiple of those weights, so plain non-negative least squares finds them exactly.
    """
    n = len(points)
    search = NearestNeighbors(n_neighbors=min(CODED_OVER, n - 1), algorithm="brute").fit(points)
    neighbours = search.kneighbors(return_distance=False)
    points = points / np.sqrt(np.square(points).sum(axis=1).mean())
    target = np.append(np.zeros(points.shape[1]), 1)
    weights = np.empty(neighbours.shape)
    for i, near in enumerate(neighbours):
        design = np.vstack([(points[near] - points[i]).T, np.ones(len(near))])
        multiple = optimize.nnls(design, target, maxiter=50 * len(near))[0]
        weights[i] = multiple / multiple.sum()
    samples = np.repeat(np.arange(n), neighbours.shape[1])
    codes = sparse.csr_array((weights.ravel(), (samples, neighbours.ravel())), (n, n))
    codes.eliminate_zeros()
    return codes
