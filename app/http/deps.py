"""What routes ask for. All are coroutines, since FastAPI would give a plain function a thread."""

import asyncio
import inspect
from collections.abc import AsyncIterator, Awaitable, Callable
from typing import Annotated

from fastapi import Depends, Query, Request

from app.errors import Code, ServiceError
from app.gallery.database import LOCK_SECONDS
from app.gallery.records import Role
from app.http.authentication import caller_of
from app.http.limits import granted
from app.http.photo_work import PhotoWork
from app.http.state import shared_by
from app.service.access.callers import Caller
from app.service.context import Service


async def _service(request: Request) -> Service:
    return shared_by(request).service


async def _photo_work(request: Request) -> PhotoWork:
    return PhotoWork(request)


async def share_of_threads(request: Request) -> AsyncIterator[None]:
    """For routes that FastAPI runs on its threads: keeps one key from holding them all.

    A key's reads count apart from its changes, which may wait for an import.
    """
    if inspect.iscoroutinefunction(request.scope["route"].endpoint):
        yield
        return
    client = (request.state.caller.key_id, request.method == "GET")
    with shared_by(request).limits.calls.wait_in_line(client) as turn:
        try:
            await asyncio.wait_for(granted(turn), LOCK_SECONDS)
        except TimeoutError:
            detail = "This key's earlier requests are still under way. Try again shortly."
            raise ServiceError(Code.OVERLOADED, detail, retry_after=2) from None
        yield


def _with_role(role: Role | None) -> Callable[[Request], Awaitable[Caller]]:
    async def caller(request: Request) -> Caller:
        return await caller_of(request, role)

    return caller


async def _unlimited(request: Request) -> Caller:
    caller = await caller_of(request)
    caller.require_unlimited()
    return caller


TheService = Annotated[Service, Depends(_service)]
PhotoThreads = Annotated[PhotoWork, Depends(_photo_work)]
AnyKey = Annotated[Caller, Depends(_with_role(None))]
ReportKey = Annotated[Caller, Depends(_with_role(Role.REPORT))]
MatchKey = Annotated[Caller, Depends(_with_role(Role.MATCH))]
EnrollKey = Annotated[Caller, Depends(_with_role(Role.ENROLL))]
AdminKey = Annotated[Caller, Depends(_with_role(Role.ADMIN))]
UnlimitedKey = Annotated[Caller, Depends(_unlimited)]

Limit = Annotated[int, Query(ge=1, le=1000, description="The most items on a page.")]
Cursor = Annotated[
    str, Query(pattern=r"^[0-9]{0,18}$", description="The `next_cursor` of the page before.")
]


def position(cursor: str) -> int | None:
    return int(cursor) if cursor else None
