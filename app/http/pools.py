"""Threads for blocking work. The event loop only moves bytes, so it answers under any load."""

import asyncio
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from typing import ParamSpec, TypeVar

from app.errors import Code, ServiceError
from app.service.context import Service

P = ParamSpec("P")
T = TypeVar("T")


class Pool:
    def __init__(
        self, name: str, size: int, observe_wait: Callable[[float], None] | None = None
    ) -> None:
        self._threads = ThreadPoolExecutor(size, name)
        self._observe_wait = observe_wait

    async def run(self, work: Callable[P, T], *args: P.args, **kwargs: P.kwargs) -> T:
        def timed() -> T:
            if self._observe_wait:
                self._observe_wait(time.perf_counter() - queued_at)
            return work(*args, **kwargs)

        queued_at = time.perf_counter()
        return await asyncio.get_running_loop().run_in_executor(self._threads, timed)

    async def run_within(self, seconds: float, work: Callable[..., T], *args: object) -> T:
        """A database that hangs gets a 503 as one that is down does, and no backlog builds up."""
        try:
            async with asyncio.timeout(seconds):
                return await self.run(work, *args)
        except TimeoutError:
            detail = "The database is slow to answer, or a model is loading. Try again shortly."
            raise ServiceError(Code.DATABASE_UNAVAILABLE, detail, retry_after=2) from None

    def close(self) -> None:
        self._threads.shutdown(cancel_futures=True)


class Pools:
    """A pool for each kind of work, so that writers who wait for an import hold up no match."""

    def __init__(self, service: Service) -> None:
        threads, observe_wait = service.settings.threads, service.metrics.stages["queue"].observe
        self.matching = Pool("match", threads, observe_wait)
        """For use cases that read a photo and write nothing."""
        self.enrolling = Pool("enrol", threads + 1, observe_wait)
        """For use cases that read a photo and then write."""
        self.key_checks = Pool("key", 4)
        self.rate_limits = Pool("rate", 4)
        self.health = Pool("health", 1)

    def close(self) -> None:
        for pool in vars(self).values():
            pool.close()
