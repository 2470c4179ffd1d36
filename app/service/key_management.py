"""Making, listing and revoking API keys."""

import secrets
from collections.abc import Sequence
from dataclasses import dataclass

from sqlalchemy import Connection

from app.errors import Code, ServiceError
from app.gallery import audit, collections, keys
from app.gallery.records import Key, Role, now
from app.logs import log
from app.service.access import OPERATOR, Caller, enter
from app.service.context import Service
from app.service.values import clean_name

SAFE_KEY_LENGTH = 20


@dataclass(frozen=True)
class NewKey:
    key: Key
    secret: str


def create_key(
    service: Service,
    caller: Caller,
    role: Role,
    *,
    name: str | None = None,
    limited_to: Sequence[str] | None = None,
    rate_limit: int | None = None,
) -> NewKey:
    caller.require_unlimited()
    name = clean_name(role if name is None else name, "name")
    reach = None if limited_to is None else sorted(set(limited_to))
    with service.database.write() as connection:
        collections.lock_all(connection)
        for collection in reach or ():
            enter(connection, caller, Role.ADMIN, collection)
        return _add(
            connection, caller, name=name, role=role, collections=reach, rate_limit=rate_limit
        )


def list_keys(service: Service, caller: Caller) -> list[Key]:
    caller.require_unlimited()
    with service.database.read() as connection:
        return keys.every(connection)


def get_key(service: Service, caller: Caller, key_id: str) -> Key:
    caller.require_unlimited()
    with service.database.read() as connection:
        return _found(connection, key_id)


def revoke_key(service: Service, caller: Caller, key_id: str) -> None:
    """The key's row stays, so that the audit trail can still say whose it was."""
    caller.require_unlimited()
    with service.database.write() as connection:
        collections.lock_all(connection)
        key = _found(connection, key_id)
        if key.revoked_at:
            return
        admins = [k.id for k in keys.every(connection) if _rules_all(k) and not k.revoked_at]
        if admins == [key.id] and caller is not OPERATOR:
            raise ServiceError(
                Code.LAST_ADMIN_KEY, "This is the only admin key. Make another, then revoke it."
            )
        keys.change(connection, key.id, revoked_at=now())
        audit.add(connection, caller.did("key.revoke", target=key.id))


def ensure_admin_key(service: Service) -> str | None:
    """Stores `KEDFACE_ADMIN_KEY`. Without it, the first start makes a key, and gives it."""
    configured = service.settings.admin_key
    secret = configured.get_secret_value() if configured else None
    if secret and len(secret) < SAFE_KEY_LENGTH:
        log.warning("KEDFACE_ADMIN_KEY is short enough to guess. Use 20 random characters or more.")
    with service.database.read() as connection:
        if _has_admin_key(connection, secret):
            return None
    with service.database.write() as connection:
        collections.lock_all(connection)
        if _has_admin_key(connection, secret):
            return None
        if secret is None:
            return _add(connection, OPERATOR, name="first admin key", role=Role.ADMIN).secret
        keys.remove_from_settings(connection)
        _add(connection, OPERATOR, secret, name="KEDFACE_ADMIN_KEY", role=Role.ADMIN)
    return None


def _has_admin_key(connection: Connection, secret: str | None) -> bool:
    if secret is None:
        return any(_rules_all(key) for key in keys.every(connection))
    key = keys.find_by_secret(connection, secret)
    if key and (key.revoked_at or not _rules_all(key)):
        log.warning("KEDFACE_ADMIN_KEY is a revoked or limited key, and stays so. Set a new one.")
    return key is not None


def _rules_all(key: Key) -> bool:
    return key.role == Role.ADMIN and key.collections is None


def _add(
    connection: Connection, caller: Caller, configured: str | None = None, **values: object
) -> NewKey:
    secret = configured or f"kf_{secrets.token_urlsafe(32)}"
    key = keys.add(connection, secret, from_settings=configured is not None, **values)
    audit.add(connection, caller.did("key.create", target=key.id))
    return NewKey(key, secret)


def _found(connection: Connection, key_id: str) -> Key:
    key = keys.find(connection, key_id)
    if key is None:
        raise ServiceError(Code.KEY_NOT_FOUND, "There is no key with that id. List the keys.")
    return key
