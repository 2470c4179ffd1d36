"""Backup and restore, each with its entry in the audit trail."""

from contextlib import suppress
from datetime import datetime
from typing import IO

from app.errors import ServiceError
from app.gallery import audit
from app.gallery.database import Database
from app.gallery.schema import migrate
from app.gallery.table_copy import load_tables, save_tables
from app.service.access import OPERATOR
from core.progress import Track, untracked
from migrations import HEAD


def back_up(database: Database, file: IO[bytes], track: Track = untracked) -> None:
    """It also works before a migration and on a full disk, where no entry can be written."""
    if save_tables(database, file, track).revision == HEAD:
        with suppress(ServiceError), database.write() as connection:
            audit.add(connection, OPERATOR.did("gallery.backup"))


def restore_from(
    database: Database, file: IO[bytes], *, replace: bool = False, track: Track = untracked
) -> datetime:
    """Gives the time of the backup."""
    header = load_tables(database, file, replace=replace, track=track)
    migrate(database)
    with database.write() as connection:
        audit.add(connection, OPERATOR.did("gallery.restore"))
    return header.made_at
