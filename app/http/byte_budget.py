"""The memory that request bodies may take, shared out between clients."""

import asyncio
from collections import Counter
from collections.abc import Hashable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass

MOST_EXEMPT = 3
"""The most bodies that may be read past the budget at once."""


@dataclass(eq=False)
class Upload:
    client: Hashable
    counted: int = 0


class ByteBudget:
    """Counts bodies as their bytes arrive, so that an upload that stalls holds only what it sent.

    A client may hold no more than it leaves free, which is half of the budget when it is alone.
    Past that, its bodies wait in their sockets, except one at a time, which is exempt: bodies that
    are all half read would otherwise wait for each other for ever.
    """

    def __init__(self, total: int) -> None:
        self._free = total
        self._held: Counter[Hashable] = Counter()
        self._exempt: dict[Hashable, Upload] = {}
        self._freed = asyncio.Event()

    @contextmanager
    def open(self, client: Hashable) -> Iterator[Upload]:
        upload = Upload(client)
        try:
            yield upload
        finally:
            self._count(upload, -upload.counted)
            if self._exempt.get(client) is upload:
                del self._exempt[client]
            self._freed.set()
            self._freed.clear()

    async def take(self, upload: Upload, amount: int) -> None:
        """Waits until that many more bytes of the upload may be held."""
        client = upload.client
        while amount and self._exempt.get(client) is not upload:
            if self._held[client] + amount <= self._free - amount:
                self._count(upload, amount)
                return
            if client not in self._exempt and len(self._exempt) < MOST_EXEMPT:
                self._exempt[client] = upload
            else:
                await self._freed.wait()

    def _count(self, upload: Upload, amount: int) -> None:
        upload.counted += amount
        self._held[upload.client] += amount
        self._free -= amount
