"""What all of CompreFace's routes share: the key, its collection, and the shape of errors."""

from collections.abc import Callable, Coroutine
from dataclasses import dataclass
from functools import partial
from typing import Annotated, Any

from fastapi import APIRouter, Depends, Request, Response
from fastapi.exceptions import RequestValidationError
from fastapi.routing import APIRoute
from starlette.exceptions import HTTPException

from app.compreface.errors import ComprefaceError, Fault, error_response
from app.errors import ServiceError
from app.gallery.records import DEFAULT_COLLECTION, Role, Subject
from app.http.authentication import authenticate, caller_of
from app.http.problems import as_service_error
from app.http.state import shared_by
from app.service.access.callers import Caller, enter
from app.service.context import Service
from app.service.people import identity, subjects
from app.service.values import check_name

PREFIX = "/api/v1"
ORIGIN = "compreface"
"""The origin of a subject that a client has added by name, with no face."""


class _Route(APIRoute):
    """Checks the key before any of the body is read."""

    def get_route_handler(self) -> Callable[[Request], Coroutine[Any, Any, Response]]:
        answer = super().get_route_handler()

        async def guarded(request: Request) -> Response:
            try:
                if not request.headers.get("x-api-key"):
                    raise ComprefaceError(Fault.NO_KEY, "Send a kedface key as `x-api-key`.")
                await authenticate(request)
                return await answer(request)
            except ComprefaceError as error:
                request.state.code = error.fault.name.lower()
                return error_response(error)
            except (ServiceError, RequestValidationError, HTTPException) as error:
                refusal = as_service_error(error)
                request.state.code = refusal.code
                return error_response(refusal)

        return guarded


def new_router(prefix: str = "") -> APIRouter:
    return APIRouter(prefix=PREFIX + prefix, route_class=_Route, include_in_schema=False)


@dataclass(frozen=True)
class Tenant:
    """A caller in the collection that their key selects."""

    service: Service
    caller: Caller
    collection: str

    def find(self, name: str) -> Subject | None:
        """Finds a subject by its exact name, since two names may differ only in case or spacing."""
        return subjects.find_subject(self.service, self.caller, name, collection=self.collection)

    def find_in_any_case(self, name: str) -> list[Subject]:
        """Finds subjects ignoring case, like CompreFace. Never change one on this match alone."""
        with self.service.database.read() as connection:
            within = enter(connection, self.caller, Role.ENROLL, self.collection)
            return identity.named(connection, within.id, check_name(name), any_case=True)


async def _tenant_of(role: Role, request: Request) -> Tenant:
    caller = await caller_of(request, role)
    reach = (DEFAULT_COLLECTION,) if caller.collections is None else caller.collections
    if len(reach) != 1:
        raise ComprefaceError(
            Fault.UNKNOWN_KEY,
            f"The key selects the collection, and this one reaches {len(reach)}. "
            "Make a key that is limited to one.",
        )
    return Tenant(shared_by(request).service, caller, reach[0])


Manager = Annotated[Tenant, Depends(partial(_tenant_of, Role.ENROLL))]
Matcher = Annotated[Tenant, Depends(partial(_tenant_of, Role.MATCH))]
