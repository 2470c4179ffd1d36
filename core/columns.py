"""A base for dataclasses whose fields are the columns of one table."""

from collections.abc import Iterable
from typing import Any, Self

import numpy as np

from core.arrays import Bools, Ints


class Columns:
    """Each column is an array, or a table that has a `joined` of its own, such as `Templates`."""

    def columns(self) -> list[Any]:
        return list(vars(self).values())

    def __len__(self) -> int:
        return len(self.columns()[0])

    def __getitem__(self, rows: slice | Bools | Ints) -> Self:
        return type(self)(*(column[rows] for column in self.columns()))

    @classmethod
    def joined(cls, parts: Iterable[Self]) -> Self:
        """Returns one table with the rows of all the parts, in order."""
        columns = zip(*(part.columns() for part in parts), strict=True)
        return cls(*(getattr(pieces[0], "joined", np.concatenate)(pieces) for pieces in columns))
