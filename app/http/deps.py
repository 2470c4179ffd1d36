"""What routes ask for. All are coroutines, since FastAPI would give a plain function a thread."""

from collections.abc import Awaitable, Callable
from typing import Annotated

from fastapi import Depends, Query, Request

from app.gallery.records import Role
from app.http.authentication import caller_of
from app.http.photo_work import PhotoPools, PhotoWork
from app.http.state import shared_by
from app.service.access.callers import Caller
from app.service.context import Service


async def _service(request: Request) -> Service:
    return shared_by(request).service


async def _pools(request: Request) -> PhotoPools:
    pools = shared_by(request).pools
    return PhotoPools(PhotoWork(request, pools.matching), PhotoWork(request, pools.enrolling))


def _with_role(role: Role | None) -> Callable[[Request], Awaitable[Caller]]:
    async def caller(request: Request) -> Caller:
        return await caller_of(request, role)

    return caller


async def _unlimited(request: Request) -> Caller:
    caller = await caller_of(request)
    caller.require_unlimited()
    return caller


TheService = Annotated[Service, Depends(_service)]
ThePools = Annotated[PhotoPools, Depends(_pools)]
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
