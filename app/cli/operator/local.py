"""Opens the database that the settings name, for commands that may run beside a service."""

from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from typing import TYPE_CHECKING

from core.errors import KedfaceError

if TYPE_CHECKING:
    from app.gallery.database import Database
    from app.service.context import Service
    from app.settings import Settings


@contextmanager
def local_service(*, create: bool = False) -> Iterator["Service"]:
    from app.service.runtime.opening import open_service

    with closing(open_service(_settings(create))) as service:
        yield service


@contextmanager
def local_database(*, create: bool = False) -> Iterator["Database"]:
    """Opens the database without migrating it."""
    from sqlalchemy.exc import DBAPIError

    from app.gallery.database import Database, database_url

    with closing(Database(database_url(_settings(create)))) as database:
        try:
            yield database
        except DBAPIError as error:
            cause = str(error.orig).partition("\n")[0]  # Postgres may quote a row in the rest
            raise KedfaceError(
                f"Cannot use the database: {cause}. If it is damaged, restore a backup with "
                "`kedface restore --replace`."
            ) from error


def _settings(create: bool) -> "Settings":
    """Loads the settings. Unless `create` is set, raises if their SQLite file does not exist."""
    from app.gallery.database import database_url, sqlite_file
    from app.logs import configure_logging
    from app.settings import load_settings

    settings = load_settings()
    configure_logging("warning")
    file = sqlite_file(database_url(settings))
    if file and not file.exists():
        if not create:
            raise KedfaceError(
                f"There is no database at {file}. Set KEDFACE_DATA_DIR or KEDFACE_DATABASE_URL as "
                "the service has them, or run `kedface serve` first."
            )
        with suppress(OSError):  # opening the database then says what is wrong
            file.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
    return settings
