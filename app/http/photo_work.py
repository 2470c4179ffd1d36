"""Runs a request's use case on a photo thread, for as long as its client waits."""

import asyncio
import contextvars
import threading
import time
from collections.abc import Callable
from concurrent.futures import Future
from dataclasses import dataclass
from typing import ParamSpec, TypeVar

from fastapi import Request

from app.http.pools import FairPool
from app.http.state import shared_by
from app.service.abandonment import AbandonedError, abandoned
from app.service.access.callers import KeyCheck

P = ParamSpec("P")
T = TypeVar("T")


@dataclass(frozen=True)
class PhotoWork:
    request: Request
    pool: FairPool

    async def run(self, work: Callable[P, T], *args: P.args, **kwargs: P.kwargs) -> T:
        """Call it once the body has been read."""
        service = shared_by(self.request).service
        key_check: KeyCheck = self.request.state.key_check
        stop, queued_at = threading.Event(), time.perf_counter()

        def checked() -> T:
            service.metrics.stages["queue"].observe(time.perf_counter() - queued_at)
            abandoned.set(stop)
            try:
                return work(*args, **kwargs)
            finally:
                key_check.before_answer(service)

        context = contextvars.copy_context()
        job = self.pool.submit(key_check.caller.key_id, lambda: context.run(checked))
        watcher = asyncio.create_task(self._stop_on_disconnect(job, stop))
        try:
            return await asyncio.wrap_future(job)
        except asyncio.CancelledError:
            if stop.is_set():  # by the watcher, before the job began
                raise AbandonedError from None
            raise
        finally:
            stop.set()
            watcher.cancel()
            del job, watcher  # or an error's traceback would hold the photo in a cycle

    async def _stop_on_disconnect(self, job: Future[T], stop: threading.Event) -> None:
        while (await self.request.receive())["type"] != "http.disconnect":
            pass
        stop.set()
        job.cancel()


@dataclass(frozen=True)
class PhotoPools:
    matching: PhotoWork
    """For use cases that read a photo and write nothing."""
    enrolling: PhotoWork
    """For use cases that read a photo and then write."""
