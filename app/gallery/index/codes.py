"""Search vectors at 2 bits a value: a sixteenth of the memory that a search of the floats reads.

Nothing is trained. After a fixed random rotation the values of any unit vector are close to normal
with the variance 1 / dimension, so one set of levels suits every model and every gallery.
"""

import math
from functools import cache

import faiss
import numpy as np
from numpy.typing import NDArray

from core.arrays import Floats, Ints

_LEVELS = np.array([-1.51, -0.453, 0.453, 1.51], np.float32)
"""The four levels that quantise a normal distribution best, in standard deviations (Max, 1960)."""
_BOUNDS = (_LEVELS[1:] + _LEVELS[:-1]) / 2
_PAIRS = np.array([(first, second) for second in _LEVELS for first in _LEVELS])
"""faiss scans codes of 4 bits, so each stands for two values."""


class Codes:
    """The codes of a fixed number of vectors. Threads may search while one of them erases."""

    def __init__(self, vectors: Floats) -> None:
        self._rotation = _rotation(vectors.shape[1])
        width = self._rotation.shape[1]
        plain = faiss.IndexPQ(width, width // 2, 4, faiss.METRIC_INNER_PRODUCT)
        faiss.copy_array_to_vector(np.tile(_PAIRS.ravel(), width // 2), plain.pq.centroids)
        plain.is_trained = True
        plain.add_sa_codes(self._encode(vectors))  # faiss's own encoder takes ten times as long
        self._index = faiss.IndexPQFastScan(plain)  # type: ignore[arg-type]
        self._packer = self._index.get_CodePacker()  # type: ignore[attr-defined]

    def nearest(self, queries: Floats, count: int) -> list[Ints]:
        """For each query, the rows of about the largest inner products."""
        _, found = self._index.search(queries @ self._rotation, count)
        return [rows[rows >= 0] for rows in found]

    def erase(self, rows: Ints) -> None:
        """Overwrites these rows' codes in place. faiss interleaves the codes of a group of rows."""
        (blank,) = self._encode(np.zeros((1, len(self._rotation)), np.float32))
        packed, packer = self._index.codes, self._packer
        groups = faiss.rev_swig_ptr(packed.get(), packed.size()).reshape(-1, 1, packer.block_size)
        for row in rows.tolist():
            packer.pack_1(blank, row % packer.nvec, groups[row // packer.nvec])

    def _encode(self, vectors: Floats) -> NDArray[np.uint8]:
        values = vectors @ self._rotation
        levels = np.asarray(sum((values > bound).view(np.uint8) for bound in _BOUNDS))
        pairs = levels[:, 0::2] | levels[:, 1::2] << 2
        return np.asarray(pairs[:, 0::2] | pairs[:, 1::2] << 4)


@cache
def _rotation(dimension: int) -> Floats:
    """A fixed rotation that gives values of unit variance, as many as fill whole bytes of code."""
    width = dimension + -dimension % 4
    turn, _ = np.linalg.qr(np.random.default_rng(0).standard_normal((width, width)))
    return np.asarray(turn[:dimension] * math.sqrt(width), np.float32)
