"""For commands that work on the database named by the settings, beside any running service."""

from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager, suppress
from typing import TYPE_CHECKING

from core.errors import KedfaceError

if TYPE_CHECKING:
    from app.gallery.database import Database
    from app.service.context import Service
    from app.settings import Settings


@contextmanager
def local_service(*, create: bool = False) -> Iterator["Service"]:
    from app.service.context import open_service

    with closing(open_service(_settings(create))) as service:
        yield service


@contextmanager
def local_database(*, create: bool = False) -> Iterator["Database"]:
    """The database as it is, with no migration."""
    from app.gallery.database import Database, database_url

    with closing(Database(database_url(_settings(create)))) as database:
        yield database


def _settings(create: bool) -> "Settings":
    """Without `create`, a missing SQLite file is taken for a wrong setting."""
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


def print_table(heads: Sequence[str], rows: Sequence[Sequence[str]]) -> None:
    """Plain columns that are never wrapped or cut, so that ids can be copied."""
    widths = [max(map(len, column)) for column in zip(heads, *rows, strict=True)]
    for row in ([head.upper() for head in heads], *rows):
        print("  ".join(map(str.ljust, row, widths)).rstrip())
