"""The limits on every request's body: its size, and the time that its sender may take."""

import asyncio
import time

from starlette.types import Message, Receive

from app.errors import Code, ServiceError

JSON_BYTES = 1_000_000


class LimitedBody:
    """An ASGI `receive` that refuses a body by its declared size, or else as it grows or stalls."""

    def __init__(self, receive: Receive, content_length: str | None, seconds: float) -> None:
        self.received = 0
        self._receive = receive
        self._declared = int(content_length) if content_length else 0
        self._limit = JSON_BYTES
        self._detail = f"This route takes a body of at most {JSON_BYTES} bytes."
        self._seconds = self._seconds_left = seconds
        self._complete = False

    def allow(self, limit: int, refusal: ServiceError) -> None:
        self._limit, self._detail = limit, str(refusal)
        self._check_size()

    async def __call__(self) -> Message:
        if self._complete:  # only a disconnection can follow, at any time
            return await self._receive()
        self._check_size()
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
