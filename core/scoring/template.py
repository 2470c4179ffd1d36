"""Templates: faces as the scorer compares them, and the bytes that a gallery stores."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from core.arrays import Floats
from core.columns import Columns
from core.images.look import LOOK_LENGTH
from core.scoring.conditions import FIRST_OCCLUSION

_STORED = np.dtype("<f2")
_WITH_LOOK = np.array(2, _STORED).tobytes()
"""Marks a template that has a look. Others start with a unit vector's coordinate, never with 2."""
_UNKNOWN_LOOK = np.full(LOOK_LENGTH, np.nan, _STORED).tobytes()


@dataclass(frozen=True, eq=False)
class Templates(Columns):
    """Any number of faces. A probe has one view; a reference also has its occluded views."""

    vectors: Floats
    """(n, views, dimension), of unit length."""
    cohort_means: Floats
    """(n, views): each vector's mean similarity to the background atoms nearest to it."""
    conditions: Floats
    """(n, conditions): probabilities."""
    looks: Floats
    """(n, `LOOK_LENGTH`): each photo's light and colour. NaN for a template that has none."""

    def to_bytes(self) -> list[bytes]:
        """Each face as 16-bit floats: the look if there is one, then the other fields in order."""
        rest = np.hstack([self.vectors.reshape(len(self), -1), self.cohort_means, self.conditions])
        return [
            (b"" if np.isnan(look[0]) else _WITH_LOOK + look.tobytes()) + row.tobytes()
            for look, row in zip(self.looks.astype(_STORED), rest.astype(_STORED), strict=True)
        ]

    @classmethod
    def from_bytes(
        cls, stored: Sequence[bytes], views: int, dimension: int, conditions: int
    ) -> "Templates":
        """Reads stored templates. A kind of occlusion that a template predates reads as absent.

        A damaged template reads as an unusable face, so it changes nobody else's score.
        """
        means_at = LOOK_LENGTH + views * dimension
        conditions_at = means_at + views
        size = (conditions_at + conditions) * _STORED.itemsize
        whole = [one[2:] if one[:2] == _WITH_LOOK else _UNKNOWN_LOOK + one for one in stored]
        joined = b"".join([one[:size].ljust(size, b"\0") for one in whole])
        rows = np.frombuffer(joined, _STORED).reshape(len(stored), size // 2).astype(np.float32)
        looks, vectors = rows[:, :LOOK_LENGTH], rows[:, LOOK_LENGTH:means_at]
        cohort_means, probabilities = rows[:, means_at:conditions_at], rows[:, conditions_at:]
        damaged = ~(abs(rows[:, LOOK_LENGTH:]).max(axis=1) <= 2)
        if damaged.any():
            vectors[damaged], cohort_means[damaged] = 0, 0
            probabilities[damaged] = np.arange(conditions) < FIRST_OCCLUSION
        return cls(vectors.reshape(len(rows), views, dimension), cohort_means, probabilities, looks)
