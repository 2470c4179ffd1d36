"""One collection's keys in memory, in blocks, so that no change costs more in a larger gallery.

One thread at a time may change them, while any number search and take no lock. A key never moves
within a block, so a search can differ only in the faces that came or went as it ran.
"""

from dataclasses import dataclass, replace
from typing import TYPE_CHECKING

import numpy as np

from core.arrays import Floats, Ints

if TYPE_CHECKING:
    from app.gallery.index.codes import Codes

BLOCK = 65_536
"""The keys in a full block. Fewer than this are searched exactly, and without faiss."""
OVERSAMPLING = 3
"""How many times the wanted number of keys the codes put forward, to be ranked exactly."""
WIDEST_CODED = 1024
"""With more values in a key, the 16-bit sums of a scan of codes could overflow."""
_ERASED = 0
"""In place of a face's number. The database counts from 1."""


@dataclass(frozen=True, eq=False)
class _Block:
    numbers: Ints
    keys: Floats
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
        self.keys[rows] = 0
        if self.codes:
            self.codes.erase(rows)
        return replace(self, erased=self.erased + len(rows))

    def candidates(self, query: Floats, count: int) -> tuple[Ints, Floats]:
        """Numbers and inner products, among which are the `count` nearest."""
        if self.codes is None:
            return self.numbers, self.keys @ query
        rows = self.codes.nearest(query, OVERSAMPLING * count + self.erased)
        return self.numbers[rows], self.keys[rows] @ query


class Keys:
    def __init__(self, dimension: int, block: int = BLOCK) -> None:
        self._block = block
        self._nothing = _Block(np.zeros(0, int), np.zeros((0, dimension), np.float32), range(0))
        self._blocks: tuple[_Block, ...] = (self._nothing,)
        """The closed blocks, then the open one, whose arrays are the start of those of `_room`."""
        self._room = self._nothing

    def nearest(self, query: Floats, count: int) -> list[int]:
        """The numbers of the keys of largest inner product, best first."""
        found = zip(*(block.candidates(query, count) for block in self._blocks), strict=True)
        numbers, scores = (np.concatenate(parts) for parts in found)
        scores[numbers == _ERASED] = -np.inf
        if len(scores) > count:
            best = np.flatnonzero(scores >= np.partition(scores, -count)[-count])
            numbers, scores = numbers[best], scores[best]
        ranked = numbers[np.lexsort((numbers, -scores))[:count]]
        return list(ranked[ranked != _ERASED].tolist())

    def add(self, numbers: Ints, keys: Floats) -> None:
        """Numbers that are here already are passed over."""
        here = np.concatenate([block.numbers[block.rows_of(numbers)] for block in self._blocks])
        if len(here):
            new = ~np.isin(numbers, here)
            numbers, keys = numbers[new], keys[new]
        while len(numbers):
            *closed, last = self._blocks
            fitting = self._block - len(last.numbers)
            last = self._extended(last, numbers[:fitting], keys[:fitting])
            if len(last.numbers) == self._block:
                closed += self._closed([last])
                last = self._room = self._nothing
            self._blocks = (*closed, last)
            numbers, keys = numbers[fitting:], keys[fitting:]

    def remove(self, numbers: Ints) -> None:
        """Overwrites their keys at once. A closed block is made anew once it has many gaps."""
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

    def _extended(self, block: _Block, numbers: Ints, keys: Floats) -> _Block:
        start, end = len(block.numbers), len(block.numbers) + len(numbers)
        if end > len(self._room.numbers):
            spare = min(2 * end, self._block) - start
            self._room = _Block(
                np.pad(block.numbers, (0, spare)),
                np.pad(block.keys, ((0, spare), (0, 0))),
                range(0),
            )
        room = self._room
        room.numbers[start:end], room.keys[start:end] = numbers, keys
        span = _span(np.append(numbers, [*block.span[:1], *block.span[-1:]]))
        return _Block(room.numbers[:end], room.keys[:end], span, block.erased)

    def _closed(self, blocks: list[_Block]) -> list[_Block]:
        """One block with no gaps that holds what these do, or none if they hold nothing."""
        numbers = np.concatenate([block.numbers[block.numbers != _ERASED] for block in blocks])
        keys = np.concatenate([block.keys[block.numbers != _ERASED] for block in blocks])
        if not len(numbers):
            return []
        if len(numbers) < self._block // 8 or keys.shape[1] > WIDEST_CODED:
            return [_Block(numbers, keys, _span(numbers))]
        from app.gallery.index.codes import Codes  # faiss takes a quarter of a second to import

        return [_Block(numbers, keys, _span(numbers), codes=Codes(keys))]


def _span(numbers: Ints) -> range:
    return range(int(numbers.min()), int(numbers.max()) + 1)
