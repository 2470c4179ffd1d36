"""From a request's key to its caller."""

from functools import partial

from fastapi import Request

from app.gallery.database import commit_check
from app.gallery.records import Role
from app.http.state import shared_by
from app.service.access import callers
from app.service.access.callers import Caller, KeyCheck


async def authenticate(request: Request) -> None:
    """Checks the key before any of the body is read. Each write of the request checks it again."""
    shared = shared_by(request)
    scheme, _, token = request.headers.get("authorization", "").partition(" ")
    secret = token.strip() if scheme.lower() == "bearer" else request.headers.get("x-api-key")

    def check_key() -> Caller:
        key = callers.authenticate(shared.service, secret)
        caller = request.state.caller = Caller.of(key, request.state.request_id)
        shared.service.key_usage.record(key)
        return caller

    check = request.state.key_check = KeyCheck(await shared.limits.look_up(secret, check_key))
    commit_check.set(check.before_commit)


async def caller_of(request: Request, role: Role | None = None) -> Caller:
    """The authenticated caller. The use cases check roles too, but only after the body is read."""
    check: KeyCheck = request.state.key_check
    request.state.needed_role = role
    if role:
        check.caller.require(role)
    if request.state.body.received:  # the key may have been revoked while a JSON body arrived
        shared = shared_by(request)
        await shared.limits.look_up(
            check.caller.key_id, partial(check.before_answer, shared.service)
        )
    return check.caller
