"""Kernels: inner products in a feature space that is never formed."""

from dataclasses import dataclass
from typing import Protocol

import numpy as np

from core.arrays import Floats


class Kernel(Protocol):
    """Implemented by frozen dataclasses of numbers, which is how a model file stores them."""

    def __call__(self, a: Floats, b: Floats) -> Floats:
        """k(a_i, b_j) for rows of `a` (n, d) and `b` (m, d), as (n, m)."""


@dataclass(frozen=True)
class Linear:
    """k(x, y) = x . y. With it, KDA is LDA and KED is the paper's LED."""

    def __call__(self, a: Floats, b: Floats) -> Floats:
        return a @ b.T


@dataclass(frozen=True)
class Rbf:
    """k(x, y) = exp(-|x - y|^2 / sigma^2)."""

    sigma: float

    @classmethod
    def scaled_to(cls, samples: Floats, spread: float = 3.0) -> "Rbf":
        """The kernel whose sigma is `spread` times the mean distance between samples (eq. 20)."""
        samples = thinned(samples)
        return cls(spread * mean_root(squared_distances(samples, samples)))

    def __call__(self, a: Floats, b: Floats) -> Floats:
        return np.asarray(np.exp(squared_distances(a, b) / -(self.sigma**2)))


def squared_distances(a: Floats, b: Floats) -> Floats:
    lengths = np.einsum("ij,ij->i", a, a)[:, None] + np.einsum("ij,ij->i", b, b)
    distances: Floats = np.maximum(lengths - 2 * (a @ b.T), 0)
    return distances


def thinned(samples: Floats, most: int = 500) -> Floats:
    """Evenly spaced rows: enough to estimate a mean distance from."""
    return samples[:: -(-len(samples) // most)]


def mean_root(squared: Floats) -> float:
    """The mean of the roots of a square matrix of squared distances, off its diagonal."""
    return float(np.sqrt(squared[~np.eye(len(squared), dtype=bool)]).mean())
