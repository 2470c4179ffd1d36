"""Queries on API keys, of which only hashes are stored."""

import hashlib
from typing import Any

from sqlalchemy import Connection, bindparam, case, delete, insert, select, update

from app.gallery.queries.common import columns_of
from app.gallery.records import Key, is_id, new_id, now
from app.gallery.tables import keys

_COLUMNS = columns_of(Key, keys)
_ALL = select(*_COLUMNS)
_BY_ID = _ALL.where(keys.c.id == bindparam("id"))
_BY_HASH = _ALL.where(keys.c.hash == bindparam("hash"))


def _hash(secret: str) -> str:
    # A generated key has 256 random bits, so a slow hash would add nothing but time.
    return hashlib.sha256(secret.encode()).hexdigest()


def every(connection: Connection) -> list[Key]:
    return [Key(*row) for row in connection.execute(_ALL.order_by(keys.c.created_at))]


def find(connection: Connection, key_id: str) -> Key | None:
    row = connection.execute(_BY_ID, {"id": key_id}).first() if is_id(key_id) else None
    return Key(*row) if row else None


def find_by_secret(connection: Connection, secret: str) -> Key | None:
    row = connection.execute(_BY_HASH, {"hash": _hash(secret)}).first()
    return Key(*row) if row else None


def add(connection: Connection, secret: str, *, from_settings: bool = False, **values: Any) -> Key:
    statement = insert(keys).values(
        id=new_id(), hash=_hash(secret), from_settings=from_settings, created_at=now(), **values
    )
    return Key(*connection.execute(statement.returning(*_COLUMNS)).one())


def change(connection: Connection, key_id: str, **values: Any) -> None:
    connection.execute(update(keys).where(keys.c.id == key_id).values(**values))


def remove_from_settings(connection: Connection) -> None:
    """Deletes the key set by `KEDFACE_ADMIN_KEY`, unless it is revoked and so must stay revoked."""
    connection.execute(delete(keys).where(keys.c.from_settings, keys.c.revoked_at.is_(None)))


def note_use(connection: Connection, key_id: str) -> bool:
    statement = update(keys).where(keys.c.id == key_id).values(last_used_at=now())
    return connection.execute(statement).rowcount == 1


def pay(connection: Connection, key_id: str, at: float, cost: float, credit: float) -> bool:
    """Adds `cost` seconds to `paid_until`, unless that is over `credit` seconds after `at`."""
    start = case((keys.c.paid_until > at, keys.c.paid_until), else_=at)
    statement = update(keys).where(keys.c.id == key_id, keys.c.paid_until <= at + credit)
    return connection.execute(statement.values(paid_until=start + cost)).rowcount == 1
