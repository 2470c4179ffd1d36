"""The limits on every request's body: its size, the time that it may take, and their number."""

import asyncio
import time
from contextlib import nullcontext

from starlette.requests import Request
from starlette.types import Message, Receive

from app.errors import Code, ServiceError
from app.http.state import Shared

JSON_BYTES = 1_000_000
_TOO_MANY = "Too many of this key's requests are still being sent. Try again shortly."


class LimitedBody:
    """An ASGI `receive` that refuses a body by its declared size, or else as it grows or stalls."""

    def __init__(self, receive: Receive, request: Request, shared: Shared) -> None:
        self.received = 0
        self._receive, self._scope = receive, request.scope
        self._json_bodies = shared.limits.json_bodies
        self._declared = int(request.headers.get("content-length") or 0)
        self._limit = JSON_BYTES
        self._detail = f"This route takes a body of at most {JSON_BYTES} bytes."
        self._seconds = self._seconds_left = shared.service.settings.upload_seconds
        self._is_upload = self._complete = False

    def allow(self, limit: int, refusal: ServiceError) -> None:
        """Sets the size limit for a body with photos. Such bodies are counted by the queue."""
        self._limit, self._detail, self._is_upload = limit, str(refusal), True
        self._check_size()

    async def __call__(self) -> Message:
        if self._complete:  # only a disconnection can follow, at any time
            return await self._receive()
        self._check_size()
        key_id = getattr(self._scope["state"].get("caller"), "key_id", None)
        with (
            nullcontext()
            if self._is_upload
            else self._json_bodies.take_or_refuse(key_id, _TOO_MANY)
        ):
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
            detail = f"Sending the body took more than {self._seconds:g} seconds. Send it again."
            raise ServiceError(Code.UPLOAD_TIMEOUT, detail) from None
        finally:
            self._seconds_left -= time.monotonic() - began

    def _check_size(self) -> None:
        if max(self._declared, self.received) > self._limit:
            raise ServiceError(Code.TOO_LARGE, self._detail)
