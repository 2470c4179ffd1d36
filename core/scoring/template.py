"""Faces as the classifier sees them, and templates: the same, as bytes."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from core.arrays import Bools, Floats, Ints

_STORED = np.dtype("<f2")


@dataclass(frozen=True, eq=False)
class Templates:
    """Any number of faces. A probe has one view; an enrolled face also has one for each twin."""

    vectors: Floats
    """(n, views, dimension), of unit length."""
    crowding: Floats
    """(n, views): how alike each vector is to people in general."""
    conditions: Floats
    """(n, conditions): probabilities."""

    def __len__(self) -> int:
        return len(self.vectors)

    def __getitem__(self, rows: slice | Ints | Bools) -> "Templates":
        return Templates(self.vectors[rows], self.crowding[rows], self.conditions[rows])

    def templates(self) -> list[bytes]:
        parts = [self.vectors.reshape(len(self), -1), self.crowding, self.conditions]
        return [row.tobytes() for row in np.hstack(parts).astype(_STORED)]

    @classmethod
    def of_templates(
        cls, templates: Sequence[bytes], views: int, dimension: int, conditions: int
    ) -> "Templates":
        """Conditions come last, so a kind of cover that a template predates reads as absent."""
        ends = np.cumsum([views * dimension, views, conditions]).tolist()
        size = ends[2] * _STORED.itemsize
        joined = b"".join(template[:size].ljust(size, b"\0") for template in templates)
        rows = np.frombuffer(joined, _STORED).reshape(len(templates), ends[2]).astype(np.float32)
        vectors = rows[:, : ends[0]].reshape(len(rows), views, dimension)
        return cls(vectors, rows[:, ends[0] : ends[1]], rows[:, ends[1] :])

    @classmethod
    def joined(cls, parts: Sequence["Templates"]) -> "Templates":
        return cls(
            np.concatenate([part.vectors for part in parts]),
            np.concatenate([part.crowding for part in parts]),
            np.concatenate([part.conditions for part in parts]),
        )
