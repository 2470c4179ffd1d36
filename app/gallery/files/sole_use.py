"""Getting a database ready for a restore: nobody else uses it, and it can be written."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from sqlalchemy import Connection, exc, text

from app.gallery.database import Database
from app.gallery.records import now
from core.errors import KedfaceError

_OTHER_CLIENTS = text("""
SELECT count(*) FROM pg_stat_activity
WHERE datname = current_database() AND application_name = 'kedface' AND pid <> pg_backend_pid()
""")
_SQLITE_SUFFIXES = ("", "-wal", "-shm")


@contextmanager
def sole_use(database: Database, replace: bool) -> Iterator[Path | None]:
    """Raises if a service uses the database, because its index would keep the old faces.

    With `replace`, a damaged SQLite file is moved aside for an empty one. Its new path is yielded.
    """
    try:
        with database.read() as connection:
            if _in_use(connection):
                raise KedfaceError(
                    "The database is in use. Stop every kedface service and command that uses it, "
                    "and any connection pooler before it, then restore."
                )
            sound = not database.sqlite_file or _passes_check(connection)
    except exc.DatabaseError:  # an outage is a ServiceError by now
        if not database.sqlite_file:
            raise
        sound = False
    if sound or not database.sqlite_file:
        yield None
    elif replace:
        with _set_aside(database, database.sqlite_file) as damaged:
            yield damaged
    else:
        raise KedfaceError(f"{database.sqlite_file} is damaged. Pass --replace to set it aside.")


def _in_use(connection: Connection) -> bool:
    if connection.dialect.name == "postgresql":
        return bool(connection.scalar(_OTHER_CLIENTS))
    try:  # SQLite can leave WAL mode only if no other connection has the file open
        connection.exec_driver_sql("PRAGMA journal_mode = DELETE").scalar()
    except exc.OperationalError as error:
        if "locked" in str(error.orig):
            return True
        raise
    connection.exec_driver_sql("PRAGMA journal_mode = WAL").scalar()
    return False


def _passes_check(connection: Connection) -> bool:
    return bool(connection.exec_driver_sql("PRAGMA quick_check(1)").scalar() == "ok")


@contextmanager
def _set_aside(database: Database, file: Path) -> Iterator[Path]:
    """Moves the file aside and creates an empty one. If the block fails, the file is put back."""
    aside = file.with_name(f"{file.name}.damaged-{now():%Y%m%d-%H%M%S}")
    _move(database, file, aside)
    try:
        file.touch(mode=0o600)
        with database.read() as connection:
            connection.exec_driver_sql("PRAGMA journal_mode = WAL").scalar()
        yield aside
    except BaseException:
        _move(database, aside, file)
        raise


def _move(database: Database, source: Path, target: Path) -> None:
    database.close()  # it connects again when it is next used
    for suffix in _SQLITE_SUFFIXES:
        if (part := Path(f"{source}{suffix}")).exists():
            part.replace(f"{target}{suffix}")
