"""The methods whose directions are eigenvectors.

Each `ridge` is a multiple of the mean within-class variance of a feature. It keeps the problem
well posed where there are fewer photos than pixels.
"""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from core.arrays import Floats
from core.methods.subspace.affinity import Pairs, Scatters, local_scaling
from core.methods.subspace.base import Span, Subspace

RIDGE = 0.3


@dataclass(frozen=True)
class PCA:
    """Principal components: the eigenfaces of Turk and Pentland."""

    def fit(self, rows: Floats, labels: ArrayLike, dimension: int | None = None) -> Subspace:
        span = Span.of(rows, labels)
        return Subspace(span.mean, span.axes[:, : span.dimension(dimension)])


@dataclass(frozen=True)
class LDA:
    """Regularised Fisher discriminants; there are at most one fewer than classes."""

    ridge: float = RIDGE

    def fit(self, rows: Floats, labels: ArrayLike, dimension: int | None = None) -> Subspace:
        span = Span.of(rows, labels)
        count = min(span.dimension(dimension), span.discriminants)
        return span.subspace(self.scatters(span).leading(count))

    def scatters(self, span: Span) -> Scatters:
        pairs = Pairs.within(span.classes)
        return Scatters.local_fisher(span, pairs, np.ones(len(pairs.first)), self.ridge)


@dataclass(frozen=True)
class LPP:
    """Locality preserving projections (He and others, 2005), supervised.

    The graph joins classmates with heat-kernel weights, and the directions minimise
    b' X' L X b / b' X' D X b for its Laplacian L and its degrees D.
    """

    ridge: float = RIDGE

    def fit(self, rows: Floats, labels: ArrayLike, dimension: int | None = None) -> Subspace:
        span = Span.of(rows, labels)
        pairs = Pairs.within(span.classes)
        squared = pairs.squared_distances(span.points)
        weights = np.exp(-squared / max(squared.mean(), 1e-300))
        degrees = np.bincount(pairs.first, weights, len(span.points))
        centred = span.points - np.average(span.points, axis=0, weights=degrees)
        spread, local = centred.T * degrees @ centred, pairs.scatter(span.points, weights)
        scatters = Scatters.regularised(spread, local, span, self.ridge)
        return span.subspace(scatters.leading(span.dimension(dimension)))


@dataclass(frozen=True)
class LFDA:
    """Local Fisher discriminant analysis (Sugiyama, 2007)."""

    neighbour: int = 7
    """Which classmate's distance sets a sample's scale; the furthest, in a smaller class."""
    ridge: float = RIDGE

    def fit(self, rows: Floats, labels: ArrayLike, dimension: int | None = None) -> Subspace:
        span = Span.of(rows, labels)
        pairs = Pairs.within(span.classes)
        affinity = local_scaling(span.points, pairs, self.neighbour)
        scatters = Scatters.local_fisher(span, pairs, affinity, self.ridge)
        return span.subspace(scatters.leading(span.dimension(dimension)))
