"""A kernel's feature space, given coordinates by a basis of samples."""

from dataclasses import dataclass

import numpy as np

from core.arrays import Floats
from core.methods.kernels import Kernel, Linear

CHUNK = 1024
"""Rows handled at a time, so that memory does not grow with the square of the sample count."""


@dataclass(frozen=True, eq=False)
class KernelMap:
    """x -> k(x, basis) @ coefficients: the kernel trick of eq. 6.

    A linear kernel needs no basis, and the coefficients then apply to x itself.
    """

    kernel: Kernel
    basis: Floats | None
    coefficients: Floats

    def __call__(self, samples: Floats) -> Floats:
        if self.basis is None:
            return samples @ self.coefficients
        starts = range(0, max(len(samples), 1), CHUNK)
        rows = (self.kernel(samples[i : i + CHUNK], self.basis) for i in starts)
        return np.vstack([row @ self.coefficients for row in rows])

    def then(self, matrix: Floats) -> "KernelMap":
        """This map followed by `matrix`. An explicit linear map is kept where it is smaller."""
        coefficients = self.coefficients @ matrix
        if self.basis is not None and isinstance(self.kernel, Linear):
            return KernelMap(self.kernel, None, self.basis.T @ coefficients)
        return KernelMap(self.kernel, self.basis, coefficients)


def orthonormal_map(kernel: Kernel, basis: Floats) -> KernelMap:
    """Coordinates in the span of `basis` whose dot products are the kernel's values.

    That is exact when either sample is in the basis, and Nystroem's approximation otherwise.
    """
    values, vectors = np.linalg.eigh(kernel(basis, basis).astype(np.float64))
    kept = values > values[-1] * np.finfo(basis.dtype).eps * 8
    coefficients = vectors[:, kept] / np.sqrt(values[kept])
    return KernelMap(kernel, basis, coefficients.astype(basis.dtype))


def feature_space(kernel: Kernel, samples: Floats, basis_size: int, seed: int = 0) -> KernelMap:
    """An orthonormal map with at most `basis_size` coordinates, exact where that is enough.

    Past that size the basis is reduced to cluster centres of the samples.
    """
    count, dimension = samples.shape
    if isinstance(kernel, Linear) and dimension <= basis_size:
        return KernelMap(kernel, None, np.eye(dimension, dtype=samples.dtype))
    if count <= basis_size:
        return orthonormal_map(kernel, samples)
    return orthonormal_map(kernel, cluster_centres(samples, np.arange(count), basis_size, 1, seed))


def cluster_centres(
    samples: Floats, people: np.typing.ArrayLike, count: int, min_people: int, seed: int = 0
) -> Floats:
    """Up to `count` means of similar samples, each over at least `min_people` different people.

    With `min_people` above one, no centre holds a single person's features, so centres can go
    into a model file that is handed on.
    """
    from sklearn.cluster import MiniBatchKMeans
    from sklearn.utils.extmath import randomized_svd

    people = np.asarray(people)
    count = min(count, len(samples))
    sketch = samples
    if min(samples.shape) > 256:
        left, strengths, _ = randomized_svd(samples, 128, n_iter=2, random_state=seed)
        sketch = left * strengths
    clusters = MiniBatchKMeans(count, init="random", n_init=1, batch_size=2048, random_state=seed)
    assigned = clusters.fit_predict(sketch)
    lengths = np.square(sketch).sum(axis=1)
    centres = []
    for cluster in np.unique(assigned):
        members = np.flatnonzero(assigned == cluster)
        if min_people > 1:
            # One sample per person, nearest first, so that nobody outweighs the others.
            order = np.argsort(lengths - 2 * sketch @ clusters.cluster_centers_[cluster])
            firsts = np.sort(np.unique(people[order], return_index=True)[1])
            members = order[firsts[: max(min_people, len(np.unique(people[members])))]]
        centres.append(samples[members].mean(axis=0))
    return np.array(centres)
