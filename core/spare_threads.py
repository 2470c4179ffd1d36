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
    """Without a pool, the calling thread does all of the work."""

    def each(self, run: Callable[[T], U], items: Sequence[T]) -> list[U]:
        """Runs each item. Spare threads start from the last, and this thread from the first."""
        if not self.pool:
            return [run(item) for item in items]
        offers = {i: self.pool.submit(run, items[i]) for i in range(len(items) - 1, 0, -1)}
        return [
            offers[i].result() if i and not offers[i].cancel() else run(item)
            for i, item in enumerate(items)
        ]


NO_SPARE_THREADS = SpareThreads()
