"""The limits on every request's body: its size, the time that it may take, and their number."""

import asyncio
import time
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext

from starlette.requests import Request
from starlette.types import Message, Receive

from app.errors import Code, ServiceError

JSON_BYTES = 1_000_000
MOST_AWAITED = 64
"""Of one key's JSON bodies. Photos have their own queue, in `admission`."""


class BodyLimits:
    """What the bodies of one process share."""

    def __init__(self, seconds: float) -> None:
        self.seconds = seconds
        self._awaited: Counter[str | None] = Counter()

    @contextmanager
    def awaiting(self, key_id: str | None) -> Iterator[None]:
        if self._awaited[key_id] >= MOST_AWAITED:
            detail = "Too many of this key's requests are still being sent. Try again shortly."
            raise ServiceError(Code.OVERLOADED, detail, retry_after=1)
        self._awaited[key_id] += 1
        try:
            yield
        finally:
            self._awaited[key_id] -= 1


class LimitedBody:
    """An ASGI `receive` that refuses a body by its declared size, or else as it grows or stalls."""

    def __init__(self, receive: Receive, request: Request, limits: BodyLimits) -> None:
        self.received = 0
        self._receive, self._scope, self._limits = receive, request.scope, limits
        self._declared = int(request.headers.get("content-length") or 0)
        self._limit = JSON_BYTES
        self._detail = f"This route takes a body of at most {JSON_BYTES} bytes."
        self._seconds_left = limits.seconds
        self._is_upload = self._complete = False

    def allow(self, limit: int, refusal: ServiceError) -> None:
        """For a body with photos, which its caller counts."""
        self._limit, self._detail, self._is_upload = limit, str(refusal), True
        self._check_size()

    async def __call__(self) -> Message:
        if self._complete:  # only a disconnection can follow, at any time
            return await self._receive()
        self._check_size()
        key_id = getattr(self._scope["state"].get("caller"), "key_id", None)
        with nullcontext() if self._is_upload else self._limits.awaiting(key_id):
            message = await self._receive_in_time()
        self.received += len(message.get("body", b""))
        self._complete = not message.get("more_body")
        self._check_size()
        return message

    async def _receive_in_time(self) -> Message:
        """Only waiting for the sender counts, not the time in which the service reads nothing."""
        began = time.monotonic()
        try:
            async with asyncio.timeout(self._seconds_left):
                return await self._receive()
        except TimeoutError:
            seconds = self._limits.seconds
            detail = f"Sending the body took more than {seconds:g} seconds. Send it again."
            raise ServiceError(Code.UPLOAD_TIMEOUT, detail) from None
        finally:
            self._seconds_left -= time.monotonic() - began

    def _check_size(self) -> None:
        if max(self._declared, self.received) > self._limit:
            raise ServiceError(Code.TOO_LARGE, self._detail)
