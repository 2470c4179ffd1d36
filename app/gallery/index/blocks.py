"""One collection's search vectors in memory, in blocks, so that changes stay cheap as it grows.

One thread at a time may change them, while any number search and take no lock. A vector never moves
within a block, so a search can differ only in the faces that came or went as it ran.
"""

from dataclasses import dataclass, replace
from operator import methodcaller
from typing import TYPE_CHECKING

import numpy as np

from core.arrays import Floats, Ints
from core.spare_threads import NO_SPARE_THREADS, SpareThreads

if TYPE_CHECKING:
    from app.gallery.index.codes import Codes

BLOCK = 65_536
"""The vectors in a full block. Fewer than this are searched exactly, and without faiss."""
OVERSAMPLING = 48
"""The codes of all blocks select this many times the wanted vectors, to be ranked exactly."""
LEAST_OVERSAMPLING = 2
"""The least such multiple for each block, since all the nearest faces may be in one."""
WIDEST_CODED = 1024
"""With more values in a vector, the 16-bit sums of a scan of codes could overflow."""
QUERIES_AT_ONCE = 64
"""Queries are searched in batches of this size, whose products with a full block take 16 MB."""
_ERASED = 0
"""The number in the row of a removed face. The database numbers faces from 1."""


@dataclass(frozen=True, eq=False)
class _Block:
    numbers: Ints
    vectors: Floats
    span: range
    """No number in the block lies outside it."""
    erased: int = 0
    codes: "Codes | None" = None

    def rows_of(self, numbers: Ints) -> Ints:
        possible = numbers[(numbers >= self.span.start) & (numbers < self.span.stop)]
        return np.flatnonzero(np.isin(self.numbers, possible)) if len(possible) else possible

    def without(self, numbers: Ints) -> "_Block":
        rows = self.rows_of(numbers)
        self.numbers[rows] = _ERASED
        self.vectors[rows] = 0
        if self.codes:
            self.codes.erase(rows)
        return replace(self, erased=self.erased + len(rows))

    def candidates(self, queries: Floats, count: int, coded: int) -> list[tuple[Ints, Floats]]:
        """For each query, numbers and inner products, among which are the `count` nearest.

        In a block with codes, these are the `coded` vectors whose codes are nearest.
        """
        if self.codes is None:
            products = queries @ self.vectors.T
            return [_largest(self.numbers, one, count + self.erased) for one in products]
        found = self.codes.nearest(queries, min(coded + self.erased, len(self.numbers)))
        return [
            (self.numbers[rows], self.vectors.take(rows, axis=0) @ query)
            for query, rows in zip(queries, found, strict=True)
        ]


class VectorBlocks:
    def __init__(self, dimension: int, block: int = BLOCK) -> None:
        self._block = block
        self._nothing = _Block(np.zeros(0, int), np.zeros((0, dimension), np.float32), range(0))
        self._blocks: tuple[_Block, ...] = (self._nothing,)
        """The closed blocks, then the open one, whose arrays are the start of those of `_room`."""
        self._room = self._nothing

    def nearest(
        self, queries: Floats, count: int, spare: SpareThreads = NO_SPARE_THREADS
    ) -> list[list[int]]:
        """For each query, the numbers of the vectors of largest inner product, best first."""
        blocks, found = self._blocks, []
        coded = count * max(OVERSAMPLING // max(len(blocks) - 1, 1), LEAST_OVERSAMPLING)
        for start in range(0, len(queries), QUERIES_AT_ONCE):
            some = queries[start : start + QUERIES_AT_ONCE]
            by_block = spare.each(methodcaller("candidates", some, count, coded), blocks)
            for parts in zip(*by_block, strict=True):
                numbers, scores = (np.concatenate(part) for part in zip(*parts, strict=True))
                present = numbers != _ERASED
                numbers, scores = _largest(numbers[present], scores[present], count)
                found.append(numbers[np.lexsort((numbers, -scores))][:count].tolist())
        return found

    def add(self, numbers: Ints, vectors: Floats) -> None:
        """Adds the vectors of these faces, skipping any face that is here already."""
        here = np.concatenate([block.numbers[block.rows_of(numbers)] for block in self._blocks])
        if len(here):
            new = ~np.isin(numbers, here)
            numbers, vectors = numbers[new], vectors[new]
        while len(numbers):
            *closed, last = self._blocks
            fitting = self._block - len(last.numbers)
            last = self._extended(last, numbers[:fitting], vectors[:fitting])
            if len(last.numbers) == self._block:
                closed += self._closed([last])
                last = self._room = self._nothing
            self._blocks = (*closed, last)
            numbers, vectors = numbers[fitting:], vectors[fitting:]

    def remove(self, numbers: Ints) -> None:
        """Overwrites these faces' vectors at once. A closed block with many gaps is rebuilt."""
        *closed, last = (block.without(numbers) for block in self._blocks)
        kept: list[_Block] = []
        for block in closed:
            if block.erased <= self._block // 64:
                kept.append(block)
            elif kept and len(kept[-1].numbers) + len(block.numbers) - block.erased <= self._block:
                kept += self._closed([kept.pop(), block])
            else:
                kept += self._closed([block])
        self._blocks = (*kept, last)

    def _extended(self, block: _Block, numbers: Ints, vectors: Floats) -> _Block:
        start, end = len(block.numbers), len(block.numbers) + len(numbers)
        if end > len(self._room.numbers):
            spare = min(2 * end, self._block) - start
            self._room = _Block(
                np.pad(block.numbers, (0, spare)),
                np.pad(block.vectors, ((0, spare), (0, 0))),
                range(0),
            )
        room = self._room
        room.numbers[start:end], room.vectors[start:end] = numbers, vectors
        span = _span(np.append(numbers, [*block.span[:1], *block.span[-1:]]))
        return _Block(room.numbers[:end], room.vectors[:end], span, block.erased)

    def _closed(self, blocks: list[_Block]) -> list[_Block]:
        """One block with no gaps that holds what these do, or none if they hold nothing."""
        numbers = np.concatenate([block.numbers[block.numbers != _ERASED] for block in blocks])
        vectors = np.concatenate([block.vectors[block.numbers != _ERASED] for block in blocks])
        if not len(numbers):
            return []
        if len(numbers) < self._block // 8 or vectors.shape[1] > WIDEST_CODED:
            return [_Block(numbers, vectors, _span(numbers))]
        from app.gallery.index.codes import Codes  # faiss takes a quarter of a second to import

        return [_Block(numbers, vectors, _span(numbers), codes=Codes(vectors))]


def _largest(numbers: Ints, scores: Floats, count: int) -> tuple[Ints, Floats]:
    """The `count` largest scores with their numbers, and any that tie with them."""
    if len(scores) <= count:
        return numbers, scores
    best = np.flatnonzero(scores >= np.partition(scores, -count)[-count])
    return numbers[best], scores[best]


def _span(numbers: Ints) -> range:
    return range(int(numbers.min()), int(numbers.max()) + 1)
