"""Admission and threads. The event loop only moves bytes, so health checks answer under load."""

import asyncio
import time
from collections import deque
from collections.abc import AsyncIterator, Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import asynccontextmanager
from functools import partial
from typing import Any, ParamSpec, TypeVar

from fastapi import Request

from app.api.uploads import BodyLimit, read_fields
from app.errors import Code, ServiceError
from app.service.access import Caller, authenticate, charge
from app.service.context import Service
from app.service.monitoring import check_ready
from app.service.photos import too_large
from app.settings import MEGABYTE

P = ParamSpec("P")
T = TypeVar("T")

FIELD_BYTES = 100_000
"""Room in a body for what is not a photo."""
READY_SECONDS = 3
KEY_SECONDS = 10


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


class Desk:
    def __init__(self, service: Service) -> None:
        settings = service.settings
        self.service = service
        self._photo_threads = ThreadPoolExecutor(settings.threads, "photo")
        self._key_threads = ThreadPoolExecutor(4, "key")
        # What writes has threads of its own, so that waiting for an import holds up no match.
        self._enrolling_threads = ThreadPoolExecutor(settings.threads + 1, "enrol")
        self._charging_threads = ThreadPoolExecutor(4, "charge")
        self._health_thread = ThreadPoolExecutor(1, "health")
        self._uploads = _UploadBudget(settings.upload_memory_mb * MEGABYTE)
        self._places = settings.threads + settings.queue_size

    async def authenticate(self, request: Request) -> Caller:
        """The caller by the request's key. Nothing of the body is read."""
        scheme, _, token = request.headers.get("authorization", "").partition(" ")
        secret = token.strip() if scheme.lower() == "bearer" else request.headers.get("x-api-key")
        key = await _in_time(KEY_SECONDS, self._key_threads, authenticate, self.service, secret)
        caller = request.state.caller = Caller.of(key, request.state.request_id)
        if rate := key.rate_limit or self.service.settings.rate_limit:
            await _in_time(KEY_SECONDS, self._charging_threads, charge, self.service, key, rate)
        return caller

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

    async def run(self, work: Callable[P, T], *args: P.args, **kwargs: P.kwargs) -> T:
        """Runs a use case on one of the photo threads. Call it inside `admit`."""
        return await self._queued(self._photo_threads, partial(work, *args, **kwargs))

    async def run_enrolment(self, work: Callable[P, T], *args: P.args, **kwargs: P.kwargs) -> T:
        """As `run`, for a use case that writes."""
        return await self._queued(self._enrolling_threads, partial(work, *args, **kwargs))

    async def _queued(self, threads: ThreadPoolExecutor, work: Callable[[], T]) -> T:
        def timed() -> T:
            self.service.metrics.stages["queue"].observe(time.perf_counter() - queued_at)
            return work()

        queued_at = time.perf_counter()
        return await asyncio.get_running_loop().run_in_executor(threads, timed)

    async def check_ready(self) -> None:
        await _in_time(READY_SECONDS, self._health_thread, check_ready, self.service)

    def close(self) -> None:
        for threads in vars(self).values():
            if isinstance(threads, ThreadPoolExecutor):
                threads.shutdown(cancel_futures=True)


async def _in_time(
    seconds: float, threads: ThreadPoolExecutor, work: Callable[..., T], *args: object
) -> T:
    """A database that hangs gets a 503 as one that is down does, and no backlog builds up."""
    try:
        async with asyncio.timeout(seconds):
            return await asyncio.get_running_loop().run_in_executor(threads, work, *args)
    except TimeoutError:
        detail = "The database is slow to answer, or a model is loading. Try again shortly."
        raise ServiceError(Code.DATABASE_UNAVAILABLE, detail, retry_after=2) from None
