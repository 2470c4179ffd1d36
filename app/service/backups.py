"""Backup and restore, each with its entry in the audit trail."""

from contextlib import suppress
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path
from typing import IO

from app.errors import ServiceError
from app.gallery import audit
from app.gallery.database import Database
from app.gallery.schema import migrate
from app.gallery.sole_use import sole_use
from app.gallery.table_copy import load_tables, save_tables
from app.service.access import OPERATOR
from core.progress import Track, untracked
from migrations import HEAD


@dataclass(frozen=True)
class Restored:
    made_at: datetime
    damaged_file: Path | None
    """Where the SQLite file that was replaced is kept, if it was damaged."""


def back_up(database: Database, file: IO[bytes], track: Track = untracked) -> None:
    """It also works before a migration and on a full disk, where no entry can be written."""
    if save_tables(database, file, track).revision == HEAD:
        with suppress(ServiceError), database.write() as connection:
            audit.add(connection, OPERATOR.did("gallery.backup"))


def restore_from(
    database: Database, file: IO[bytes], *, replace: bool = False, track: Track = untracked
) -> Restored:
    with sole_use(database, replace) as damaged_file:
        header = load_tables(database, file, replace=replace, track=track)
    migrate(database)
    with database.write() as connection:
        audit.add(connection, OPERATOR.did("gallery.restore"))
    return Restored(header.made_at, damaged_file)
