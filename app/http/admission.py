"""Bounds on the requests with photos that a process holds: their number and their bytes.

Both are shared out between clients, so that no client can use up either.
"""

import asyncio
import math
from collections import Counter
from collections.abc import AsyncIterator, Hashable, Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from typing import Any

from fastapi import Request

from app.errors import Code, ServiceError
from app.http.body_limits import LimitedBody
from app.http.schemas import UploadModel
from app.http.uploads import read_fields
from app.service.context import Service
from app.service.photos.examining import too_large
from app.settings import MEGABYTE

FIELD_BYTES = 100_000
"""Room in a body for what is not a photo."""
MOST_EXEMPT = 3
"""The most bodies that may be read past the memory budget at once."""


class QueuePlaces:
    """A full queue still admits a client who holds less than an equal share of it."""

    def __init__(self, total: int) -> None:
        self._total = total
        self._held: Counter[Hashable] = Counter()

    @contextmanager
    def hold(self, client: Hashable) -> Iterator[None]:
        share = math.ceil(self._total / len({client, *self._held}))
        if self._held.total() >= self._total and self._held[client] >= share:
            raise ServiceError(
                Code.OVERLOADED, "Too many photos are waiting. Try again shortly.", retry_after=1
            )
        self._held[client] += 1
        try:
            yield
        finally:
            self._held -= Counter([client])  # which drops a count of zero


@dataclass(eq=False)
class Upload:
    client: Hashable
    counted: int = 0


class UploadMemory:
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


class Admission:
    def __init__(self, service: Service) -> None:
        self._settings, self._admitted = service.settings, service.metrics.queue
        self._places = QueuePlaces(self._settings.threads + self._settings.queue_size)
        self._memory = UploadMemory(self._settings.upload_memory_mb * MEGABYTE)

    async def admit(self, request: Request, shape: type[UploadModel]) -> dict[str, Any]:
        """The body's fields. Its place in the queue and its memory are held until the answer."""
        content_type = request.headers.get("content-type", "")
        encoding = 1.4 if "json" in content_type else 1  # base64
        photos = sum(name != "video" for name in shape.photo_fields)  # it stands in for `image`
        limit = int(photos * self._settings.max_upload_bytes * encoding) + FIELD_BYTES
        body: LimitedBody = request.state.body
        body.allow(limit, too_large(self._settings))
        # A key's enrolments count apart from its matches, since they may wait for an import.
        client = (request.state.caller.key_id, request.state.needed_role)
        held: ExitStack = request.state.held
        held.enter_context(self._places.hold(client))
        held.enter_context(self._admitted.track_inprogress())
        upload = held.enter_context(self._memory.open(client))
        return await read_fields(content_type, self._chunks(request, upload), shape)

    async def _chunks(self, request: Request, upload: Upload) -> AsyncIterator[bytes]:
        async for chunk in request.stream():
            await self._memory.take(upload, len(chunk))
            yield chunk
