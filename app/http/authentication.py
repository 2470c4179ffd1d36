"""From a request's key to its caller."""

from fastapi import Request

from app.gallery.database import commit_check
from app.gallery.records import Role
from app.http.state import shared_by
from app.service.access import callers
from app.service.access.callers import Caller, KeyCheck

KEY_SECONDS = 10


async def authenticate(request: Request) -> None:
    """Reads nothing of the body. Each write of the request then checks the key again."""
    shared = shared_by(request)
    service, pools = shared.service, shared.pools
    scheme, _, token = request.headers.get("authorization", "").partition(" ")
    secret = token.strip() if scheme.lower() == "bearer" else request.headers.get("x-api-key")
    key = callers.authenticate_at_once(service, secret) or await pools.key_checks.run_within(
        KEY_SECONDS, callers.authenticate, service, secret
    )
    caller = request.state.caller = Caller.of(key, request.state.request_id)
    if service.key_usage.is_due(key):
        await pools.key_usage.run_within(KEY_SECONDS, service.key_usage.record, key)
    check = request.state.key_check = KeyCheck(caller)
    commit_check.set(check.before_commit)


async def caller_of(request: Request, role: Role | None = None) -> Caller:
    """The authenticated caller. The use cases check roles too, but only after the body is read."""
    check: KeyCheck = request.state.key_check
    request.state.needed_role = role
    if role:
        check.caller.require(role)
    if request.state.body.received:  # FastAPI has read a JSON body, however long that took
        shared = shared_by(request)
        await shared.pools.key_checks.run_within(KEY_SECONDS, check.before_answer, shared.service)
    return check.caller
