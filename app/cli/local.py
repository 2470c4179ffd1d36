"""For commands that work on the database named by the settings, beside any running service."""

from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager
from typing import TYPE_CHECKING

from core.errors import KedfaceError

if TYPE_CHECKING:
    from app.service.context import Service


@contextmanager
def local_service(*, create: bool = False) -> Iterator["Service"]:
    """Without `create`, a missing SQLite file is taken for a wrong setting."""
    from app.gallery.database import database_url, sqlite_file
    from app.logs import configure_logging
    from app.service.context import open_service
    from app.settings import load_settings

    settings = load_settings()
    configure_logging("warning")
    file = sqlite_file(database_url(settings))
    if file and not create and not file.exists():
        raise KedfaceError(
            f"There is no database at {file}. Set KEDFACE_DATA_DIR or KEDFACE_DATABASE_URL as "
            "the service has them, or run `kedface serve` first."
        )
    with closing(open_service(settings)) as service:
        yield service


def print_table(heads: Sequence[str], rows: Sequence[Sequence[str]]) -> None:
    """Plain columns that are never wrapped or cut, so that ids can be copied."""
    widths = [max(map(len, column)) for column in zip(heads, *rows, strict=True)]
    for row in ([head.upper() for head in heads], *rows):
        print("  ".join(map(str.ljust, row, widths)).rstrip())
