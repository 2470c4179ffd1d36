"""From a request's key to its caller. Nothing of the body is read."""

from fastapi import Request

from app.gallery.records import Role
from app.http.state import shared_by
from app.service import access
from app.service.access import Caller

KEY_SECONDS = 10


async def authenticate(request: Request) -> None:
    shared = shared_by(request)
    service, pools = shared.service, shared.pools
    scheme, _, token = request.headers.get("authorization", "").partition(" ")
    secret = token.strip() if scheme.lower() == "bearer" else request.headers.get("x-api-key")
    key = await pools.key_checks.run_within(KEY_SECONDS, access.authenticate, service, secret)
    request.state.caller = Caller.of(key, request.state.request_id)
    if rate := key.rate_limit or service.settings.rate_limit:
        await pools.rate_limits.run_within(KEY_SECONDS, access.charge, service, key, rate)


def caller_of(request: Request, role: Role | None = None) -> Caller:
    """The authenticated caller. The use cases check roles too, but only after the body is read."""
    caller: Caller = request.state.caller
    if role:
        caller.require(role)
    return caller
