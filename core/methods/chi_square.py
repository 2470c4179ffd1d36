"""The RBF kernel on the chi-square distance between histograms (eq. 20)."""

import math
from dataclasses import dataclass

import numpy as np

from core.arrays import Floats
from core.errors import DataError
from core.methods.kernels import mean_root, thinned

FEW_ROWS = 32
"""Up to this many rows, the plain sum costs less than expanding the other side into a series."""

_IN_CACHE = 1 << 16
_IN_MEMORY = 1 << 22
"""Elements in one temporary array of the plain sum, and of the series."""
_WIDEST_RANGE = 1024
_ANCHOR_RATIO = 3


@dataclass(frozen=True)
class ChiSquareKernel:
    """k(x, y) = exp(-chi2(x, y) / sigma^2), for features that are never negative."""

    sigma: float

    @classmethod
    def scaled_to(cls, samples: Floats, spread: float = 3.0) -> "ChiSquareKernel":
        """The kernel whose sigma is `spread` times the mean root of the samples' distances."""
        samples = thinned(samples)
        return cls(spread * mean_root(chi_square(samples, samples)))

    def __call__(self, a: Floats, b: Floats) -> Floats:
        return np.asarray(np.exp(chi_square(a, b) / -(self.sigma**2)))


def chi_square(a: Floats, b: Floats) -> Floats:
    """sum_k (a_ik - b_jk)^2 / (a_ik + b_jk) for rows of `a` (n, d) and `b` (m, d), as (n, m).

    Many rows go through matrix products, which is right to about one part in a thousand.
    """
    if min(a.min(initial=0), b.min(initial=0)) < 0:
        raise DataError(
            "The chi-square kernel is for histograms, and this feature has negative values. "
            "Give it the kernel rbf or linear."
        )
    if len(a) > len(b):
        return chi_square(b, a).T
    distances = _summed(a, b) if len(a) <= FEW_ROWS else _by_series(a, b)
    return np.maximum(distances, 0, out=distances)


def _summed(a: Floats, b: Floats) -> Floats:
    dtype = np.result_type(a, b, np.float32)
    distances = np.empty((len(a), len(b)), dtype)
    step = max(_IN_CACHE // a.shape[1], 1)
    for start in range(0, len(b), step):
        block = b[start : start + step].astype(dtype, copy=False)
        lifted = block + dtype.type(1e-20)  # two empty bins then give zero
        for index, row in enumerate(a):
            gaps = block - row
            distances[index, start : start + step] = np.vecdot(gaps, gaps / (lifted + row))
    return distances


def _by_series(a: Floats, b: Floats) -> Floats:
    """The distance as a Euclidean one, between the terms of a fast series.

    (x - y)^2 / (x + y) is x + y - 4xy / (x + y), and for any positive anchor t

        xy / (x + y) = 2t x y / ((x + t)(y + t)) + r(x) r(y) xy / (x + y),  r(x) = (x - t) / (x + t)

    The last term is expanded in turn, and shrinks fast if the anchors are spread over the range of
    the values (Li, Lebanon and Sminchisescu, 2012).
    """
    dtype = np.result_type(a, b, np.float32)
    anchors = _anchors(thinned(b, 64), float(max(a.max(), b.max())))
    distances = np.zeros((len(a), len(b)), dtype)
    a_lengths, b_lengths = np.zeros(len(a)), np.zeros(len(b))
    step = max(_IN_MEMORY // (len(anchors) * len(b)), 64)
    for start in range(0, a.shape[1], step):
        left = _terms(a[:, start : start + step].astype(dtype), anchors)
        right = left if a is b else _terms(b[:, start : start + step].astype(dtype), anchors)
        distances -= left @ right.T
        a_lengths += np.vecdot(left, left)
        b_lengths += np.vecdot(right, right)
    distances += (a_lengths / 2).astype(dtype)[:, None]
    distances += (b_lengths / 2).astype(dtype)
    return distances


def _anchors(typical: Floats, largest: float) -> list[float]:
    largest = largest or 1.0
    smallest = max(float(typical.min(initial=largest, where=typical > 0)), largest / _WIDEST_RANGE)
    count = max(math.ceil(math.log(largest / smallest, _ANCHOR_RATIO)), 5)
    return [smallest * (largest / smallest) ** (index / (count - 0.5)) for index in range(count)]


def _terms(values: Floats, anchors: list[float]) -> Floats:
    """Rows whose dot products are sum 4xy / (x + y)."""
    terms = np.empty((len(values), len(anchors), values.shape[1]), values.dtype)
    remainder = values
    for index, anchor in enumerate(anchors):
        remainder = remainder / (values + anchor)
        np.multiply(remainder, math.sqrt(8 * anchor), out=terms[:, index])
        remainder *= values - anchor
    return terms.reshape(len(values), -1)
