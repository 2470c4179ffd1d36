"""Brings a database to this release's schema. Several processes may try at once."""

from pathlib import Path
from typing import TYPE_CHECKING

from sqlalchemy import Connection, exc, inspect, text

import migrations
from app.errors import ServiceError
from app.gallery.database import Database
from core.errors import KedfaceError

if TYPE_CHECKING:
    from alembic.config import Config

_ADVISORY_LOCK = 0x6B656466


def migrate(database: Database) -> None:
    try:
        with database.read() as connection:
            current = revision_of(connection)
        if current != migrations.HEAD:  # the usual start need not import Alembic
            _upgrade(database, current)
    except (ServiceError, exc.DBAPIError) as error:
        reason = str(getattr(error, "orig", None) or error.__cause__).partition("\n")[0]
        where = database.sqlite_file or "at KEDFACE_DATABASE_URL"
        raise KedfaceError(f"Cannot open the database {where}: {reason}") from error


def alembic_config(connection: Connection | None = None) -> "Config":
    from alembic.config import Config

    config = Config(attributes={"connection": connection})
    folder = str(Path(migrations.__file__).parent)
    config.set_main_option("script_location", folder.replace("%", "%%"))
    return config


def revision_of(connection: Connection) -> str | None:
    """Returns the revision of the database's schema, or None if it was never migrated."""
    if not inspect(connection).has_table(migrations.VERSION_TABLE):
        return None
    found: str | None = connection.scalar(
        text(f"SELECT version_num FROM {migrations.VERSION_TABLE}")
    )
    return found


def _upgrade(database: Database, current: str | None) -> None:
    from alembic import command
    from alembic.script import ScriptDirectory
    from filelock import FileLock

    known = {s.revision for s in ScriptDirectory.from_config(alembic_config()).walk_revisions()}
    if current is not None and current not in known:
        raise KedfaceError(
            f"The database was written by a newer release of kedface (schema {current}; this one "
            f"knows up to {migrations.HEAD}) and has not been touched. Upgrade kedface."
        )
    if database.sqlite_file:
        with FileLock(f"{database.sqlite_file}.lock", mode=0o600), database.read() as connection:
            connection.exec_driver_sql("PRAGMA journal_mode = WAL")
    with database.write() as connection:
        if not database.sqlite_file:
            connection.exec_driver_sql("SET LOCAL lock_timeout = 0")
            connection.exec_driver_sql(f"SELECT pg_advisory_xact_lock({_ADVISORY_LOCK})")
        command.upgrade(alembic_config(connection), "head")
