"""What every linear method takes and gives."""

from dataclasses import dataclass
from typing import Protocol

import numpy as np
from numpy.typing import ArrayLike
from scipy import linalg

from core.arrays import Floats, Ints
from core.errors import DataError


@dataclass(frozen=True, eq=False)
class Subspace:
    mean: Floats
    """(d,)"""
    basis: Floats
    """(d, k), the most important direction first."""

    def project(self, rows: Floats) -> Floats:
        return (rows - self.mean) @ self.basis

    @property
    def sparsity(self) -> float:
        """The share of loadings that are exactly zero."""
        return float(np.mean(self.basis == 0))


class Method(Protocol):
    def fit(self, rows: Floats, labels: ArrayLike, dimension: int | None = None) -> Subspace:
        """Learn at most `dimension` directions, by default one fewer than there are classes."""


@dataclass(frozen=True, eq=False)
class Span:
    """Training rows in their own principal axes.

    Every scatter matrix vanishes outside these axes, so working in them loses nothing and makes
    the cost follow the smaller of the number of rows and their length.
    """

    mean: Floats
    axes: Floats
    """(d, r), orthonormal, by falling variance."""
    points: Floats
    """(n, r)"""
    classes: Ints
    """(n,), numbered from 0."""

    @classmethod
    def of(cls, rows: Floats, labels: ArrayLike) -> "Span":
        rows = np.asarray(rows, np.float64)
        classes = np.unique(labels, return_inverse=True)[1]
        if rows.ndim != 2 or classes.shape != rows.shape[:1] or not np.isfinite(rows).all():
            raise DataError("A projection needs a table of finite numbers with one label a row.")
        if not classes.any():
            raise DataError("A projection needs photos of at least two people.")
        mean = rows.mean(axis=0)
        centred = rows - mean
        wide = rows.shape[0] < rows.shape[1]
        energies, vectors = linalg.eigh(centred @ centred.T if wide else centred.T @ centred)
        kept = np.flatnonzero(energies > 1e-10 * energies[-1])[::-1]
        if not kept.size:
            raise DataError("A projection cannot be learned from photos that are all the same.")
        axes = centred.T @ vectors[:, kept] / np.sqrt(energies[kept]) if wide else vectors[:, kept]
        return cls(mean, axes, centred @ axes, classes)

    @property
    def discriminants(self) -> int:
        """The rank of the scatter of the class means."""
        return min(int(self.classes.max()), self.axes.shape[1])

    def dimension(self, wanted: int | None) -> int:
        if wanted is not None and wanted < 1:
            raise DataError("A projection needs at least one dimension.")
        return self.discriminants if wanted is None else min(wanted, self.axes.shape[1])

    def subspace(self, directions: Floats) -> Subspace:
        return Subspace(self.mean, self.axes @ directions)
