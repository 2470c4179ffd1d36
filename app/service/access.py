"""Who is calling, and what they may reach."""

import math
from dataclasses import dataclass
from time import time as seconds_now

from sqlalchemy import Connection

from app.errors import Code, ServiceError
from app.gallery import collections, keys
from app.gallery.records import Collection, Event, Key, Role, now
from app.service.context import Service

_INCLUDES = {
    Role.MONITOR: {Role.MONITOR},
    Role.MATCH: {Role.MATCH},
    Role.ENROLL: {Role.MATCH, Role.ENROLL},
    Role.ADMIN: set(Role),
}


@dataclass(frozen=True)
class Caller:
    key_id: str | None
    role: Role
    collections: tuple[str, ...] | None = None
    """The only collections within reach; None for all."""
    request_id: str | None = None

    @classmethod
    def of(cls, key: Key, request_id: str | None = None) -> "Caller":
        reach = None if key.collections is None else tuple(key.collections)
        return cls(key.id, Role(key.role), reach, request_id)

    def has(self, role: Role) -> bool:
        return role in _INCLUDES[self.role]

    def reaches(self, collection: str) -> bool:
        return self.collections is None or collection in self.collections

    def require(self, role: Role, collection: str | None = None) -> None:
        if not self.has(role):
            raise ServiceError(
                Code.FORBIDDEN, f"This needs a key with the role {role}; this key has {self.role}."
            )
        if collection is not None and not self.reaches(collection):
            allowed = ", ".join(self.collections or ()) or "none that still exists"
            raise ServiceError(
                Code.FORBIDDEN,
                f"This key is limited to other collections ({allowed}). Name one in `collection`.",
            )

    def require_unlimited(self, role: Role = Role.ADMIN) -> None:
        """For what concerns the whole service, such as keys."""
        self.require(role)
        if self.collections is not None:
            raise ServiceError(
                Code.FORBIDDEN, "This needs a key that is not limited to collections."
            )

    def did(
        self,
        action: str,
        collection: str | None = None,
        subject_id: str | None = None,
        target: str | None = None,
        outcome: str | None = None,
    ) -> Event:
        who = (self.key_id, self.request_id)
        return Event(now(), *who, action, collection, subject_id, target, outcome)


OPERATOR = Caller(key_id=None, role=Role.ADMIN)
"""Someone with the database itself at hand: the command line, or the service's own upkeep."""


def authenticate(service: Service, secret: str | None) -> Key:
    """Asks the database every time, so that a revocation holds at once on every replica."""
    if not secret:
        raise ServiceError(
            Code.UNAUTHORIZED, "Send a key as `Authorization: Bearer KEY` or `X-API-Key: KEY`."
        )
    with service.database.read() as connection:
        key = keys.find_by_secret(connection, secret)
    if key is None or key.revoked_at:
        raise ServiceError(
            Code.UNAUTHORIZED,
            "This key is unknown or revoked. `kedface keys create` makes a new one.",
        )
    return key


def charge(service: Service, key: Key, per_minute: int) -> None:
    """A leaky bucket one minute deep, kept in the key's row so that replicas share it."""
    at, cost = seconds_now(), 60 / per_minute
    credit = 60 - cost
    if key.paid_until <= at + credit:
        with service.database.write() as connection:
            if keys.pay(connection, key.id, at, cost, credit):
                return
    wait = max(1, math.ceil(key.paid_until - credit - at))
    raise ServiceError(
        Code.RATE_LIMITED,
        f"This key may make {per_minute} requests a minute. Try again in {wait} s.",
        retry_after=wait,
    )


def no_collection() -> ServiceError:
    return ServiceError(
        Code.COLLECTION_NOT_FOUND,
        "There is no such collection. GET /v1/collections lists them, and POST makes one.",
    )


def enter(
    connection: Connection, caller: Caller, role: Role, name: str, *, lock: bool = False
) -> Collection:
    """The collection of that name, if the caller has the role there."""
    caller.require(role, name)
    collection = collections.find(connection, name, lock=lock)
    if collection is None:
        raise no_collection()
    return collection
