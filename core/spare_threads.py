"""Sharing one request's work with cores that have nothing else to do."""

from collections.abc import Callable, Sequence
from concurrent.futures import Executor
from dataclasses import dataclass
from typing import TypeVar

T = TypeVar("T")
U = TypeVar("U")


@dataclass(frozen=True)
class SpareThreads:
    pool: Executor | None = None
    """Without one, the caller does all of the work."""

    def each(self, run: Callable[[T], U], items: Sequence[T]) -> list[U]:
        """Spare threads work back from the last item. This thread does what they have not begun."""
        if not self.pool:
            return [run(item) for item in items]
        offers = {i: self.pool.submit(run, items[i]) for i in range(len(items) - 1, 0, -1)}
        return [
            offers[i].result() if i and not offers[i].cancel() else run(item)
            for i, item in enumerate(items)
        ]


NO_SPARE_THREADS = SpareThreads()
