"""All of CompreFace's routes, and an answer in its own shape for those that are left out."""

from fastapi import APIRouter

from app.compreface import examples, matching, subjects
from app.compreface.errors import ComprefaceError, Fault
from app.compreface.routing import new_router

_rest = new_router()


@_rest.api_route("/{rest:path}", methods=["GET", "POST", "PUT", "PATCH", "DELETE"])
async def left_out() -> None:
    raise ComprefaceError(
        Fault.NO_ROUTE,
        "kedface has no such route. It leaves out CompreFace's embeddings, /static and /migrate.",
    )


router = APIRouter()
for part in (matching.router, examples.router, subjects.router, _rest):
    router.include_router(part)
