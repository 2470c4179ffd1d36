"""Bounds on the requests with photos that a process holds at once: their number and their bytes."""

import asyncio
from collections import deque
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from typing import Any

from fastapi import Request

from app.errors import Code, ServiceError
from app.http.uploads import BodyLimit, read_fields
from app.service.context import Service
from app.service.photos import too_large
from app.settings import MEGABYTE

FIELD_BYTES = 100_000
"""Room in a body for what is not a photo."""


class _UploadBudget:
    """Bytes of bodies in memory. Those that wait their turn stay in the sender's socket."""

    def __init__(self, total: int) -> None:
        self.total = self._free = total
        self._line: deque[tuple[int, asyncio.Future[None]]] = deque()

    async def take(self, amount: int) -> None:
        turn = asyncio.get_running_loop().create_future()
        self._line.append((amount, turn))
        self.give_back(0)
        try:
            await turn
        except asyncio.CancelledError:
            self.give_back(0 if turn.cancelled() else amount)
            raise

    def give_back(self, amount: int) -> None:
        self._free += amount
        while self._line and (self._line[0][1].cancelled() or self._line[0][0] <= self._free):
            wanted, turn = self._line.popleft()
            if not turn.cancelled():
                self._free -= wanted
                turn.set_result(None)


class Admission:
    def __init__(self, service: Service) -> None:
        settings = service.settings
        self.service = service
        self._uploads = _UploadBudget(settings.upload_memory_mb * MEGABYTE)
        self._places = settings.threads + settings.queue_size

    @asynccontextmanager
    async def admit(self, request: Request, photos: int = 1) -> AsyncIterator[dict[str, Any]]:
        """A place in the queue, and the body's fields: bytes from a form, values from JSON."""
        settings = self.service.settings
        encoding = 1.4 if "json" in request.headers.get("content-type", "") else 1  # base64
        limit = int(photos * settings.max_upload_bytes * encoding) + FIELD_BYTES
        body: BodyLimit = request.state.body_limit
        body.allow(limit, too_large(settings))
        if self._places == 0:
            raise ServiceError(
                Code.OVERLOADED, "Too many photos are waiting. Try again shortly.", retry_after=1
            )
        self._places -= 1
        self.service.metrics.queue.inc()
        held = 0
        try:
            wanted = min(limit if body.declared is None else body.declared, self._uploads.total)
            await self._uploads.take(wanted)
            held = wanted
            fields = await self._read(request)
            spare = max(held - body.received, 0)
            self._uploads.give_back(spare)
            held -= spare
            yield fields
        finally:
            self._uploads.give_back(held)
            self._places += 1
            self.service.metrics.queue.dec()

    async def _read(self, request: Request) -> dict[str, Any]:
        seconds = self.service.settings.upload_seconds
        try:
            async with asyncio.timeout(seconds):
                return await read_fields(request)
        except TimeoutError:
            detail = f"The upload took more than {seconds:g} seconds. Send a smaller photo."
            raise ServiceError(Code.UPLOAD_TIMEOUT, detail) from None
