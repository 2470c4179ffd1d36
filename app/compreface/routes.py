"""All of CompreFace's routes, and an answer in its own shape for those that are left out."""

from fastapi import APIRouter
from fastapi.routing import APIRoute

from app.compreface import examples, matching, subjects
from app.compreface.answers import Json
from app.compreface.errors import ComprefaceError, Fault
from app.compreface.routing import PREFIX, new_router

_keyless = APIRouter(prefix=PREFIX, include_in_schema=False)
_rest = new_router()


@_keyless.get("/consistence/status")
@_keyless.get("/consistence/status/")
async def get_status() -> Json:
    """Tells clients that the service is up. It needs no key, and reveals nothing of the gallery."""
    return {
        "status": "OK",
        "dbIsInconsistent": False,
        "demoFaceCollectionIsInconsistent": False,
        "saveImagesToDB": True,
    }


@_rest.api_route("/{rest:path}", methods=["GET", "POST", "PUT", "PATCH", "DELETE"])
async def left_out() -> None:
    raise ComprefaceError(
        Fault.NO_ROUTE,
        "kedface has no such route. It leaves out CompreFace's embeddings, /static and /migrate.",
    )


def _with_trailing_slashes(*parts: APIRouter) -> APIRouter:
    """CompreFace takes each path with a slash at its end too, and its tutorial sends one.

    Not so for `DELETE /subjects/`, which is a request to delete a subject with an empty name.
    A path that ends in a subject's name never gets here: the slash is taken as part of the name.
    """
    slashed = new_router()
    for route in (route for part in parts for route in part.routes):
        if isinstance(route, APIRoute) and route.endpoint is not subjects.delete_all_subjects:
            path = f"{route.path.removeprefix(PREFIX)}/"
            slashed.add_api_route(
                path, route.endpoint, methods=route.methods, status_code=route.status_code
            )
    return slashed


_parts = (matching.router, examples.router, subjects.router)
router = APIRouter()
for part in (_keyless, *_parts, _with_trailing_slashes(*_parts), _rest):
    router.include_router(part)
