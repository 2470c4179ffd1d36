"""Backup and restore, each with its entry in the audit trail."""

from contextlib import suppress
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path
from typing import IO

from app.errors import ServiceError
from app.gallery.database import Database
from app.gallery.files.sole_use import sole_use
from app.gallery.files.table_copy import load_tables, save_tables
from app.gallery.queries import audit
from app.gallery.schema import migrate
from app.service.access.callers import OPERATOR
from core.progress import Progress, no_progress
from migrations import HEAD


@dataclass(frozen=True)
class Restored:
    made_at: datetime
    damaged_file: Path | None
    """Where the SQLite file that was replaced is kept, if it was damaged."""


def back_up(database: Database, file: IO[bytes], progress: Progress = no_progress) -> None:
    """Writes a backup. The audit entry is skipped if the schema is old or the disk is full."""
    if save_tables(database, file, progress).revision == HEAD:
        with suppress(ServiceError), database.write() as connection:
            audit.add(connection, OPERATOR.did("gallery.backup"))


def restore_from(
    database: Database, file: IO[bytes], *, replace: bool = False, progress: Progress = no_progress
) -> Restored:
    with sole_use(database, replace) as damaged_file:
        header = load_tables(database, file, replace=replace, progress=progress)
    migrate(database)
    with database.write() as connection:
        audit.add(connection, OPERATOR.did("gallery.restore"))
    return Restored(header.made_at, damaged_file)
