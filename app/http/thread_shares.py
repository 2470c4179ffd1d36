"""Each key's share of the threads on which FastAPI runs the routes that take no photo."""

import asyncio
import inspect
from collections import defaultdict
from collections.abc import AsyncIterator, Hashable

from fastapi import APIRouter, Request
from fastapi.routing import APIRoute

from app.errors import Code, ServiceError
from app.gallery.database import LOCK_SECONDS

THREADS_PER_KEY = 4


def uses_threads(router: APIRouter) -> bool:
    routes = (route for route in router.routes if isinstance(route, APIRoute))
    return not all(inspect.iscoroutinefunction(route.endpoint) for route in routes)


class ThreadShares:
    """A dependency. Without it, one key could hold all threads and all database connections.

    A key's reads count apart from its changes, which may wait for an import.
    """

    def __init__(self) -> None:
        self._shares: defaultdict[Hashable, asyncio.Semaphore] = defaultdict(
            lambda: asyncio.Semaphore(THREADS_PER_KEY)
        )

    async def __call__(self, request: Request) -> AsyncIterator[None]:
        if inspect.iscoroutinefunction(request.scope["route"].endpoint):
            yield
            return
        share = self._shares[request.state.caller.key_id, request.method == "GET"]
        try:
            async with asyncio.timeout(LOCK_SECONDS):
                await share.acquire()
        except TimeoutError:
            detail = "This key's earlier requests are still under way. Try again shortly."
            raise ServiceError(Code.OVERLOADED, detail, retry_after=2) from None
        try:
            yield
        finally:
            share.release()
