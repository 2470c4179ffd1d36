"""The rows that every request reads, its key's and its collection's, kept between changes.

SQLite says in a few microseconds whether any process has committed anything, so no request sees an
old row. Postgres has no such signal that is cheaper than the query, and nothing is kept there.
"""

import sqlite3
import threading
from collections.abc import Callable
from typing import Any, TypeVar

from sqlalchemy import Connection

from app.gallery.database import Database

T = TypeVar("T")
Query = Callable[[Connection, str], T | None]


class RowCache:
    """Used from many threads at once. Only rows that exist are kept, which bounds its size."""

    def __init__(self, database: Database) -> None:
        self._database = database
        self._lock = threading.Lock()
        self._version: object = None
        self._rows: dict[tuple[Query[Any], str], Any] = {}
        # The version that a connection sees moves only with others' commits, so this one is apart.
        self._watcher = database.sqlite_file and sqlite3.connect(
            database.sqlite_file, timeout=0, check_same_thread=False
        )

    def find(self, query: Query[T], argument: str) -> T | None:
        rows = self._current_rows()
        if (row := rows.get((query, argument))) is None:
            with self._database.read() as connection:
                row = query(connection, argument)
            if row is not None:
                rows[query, argument] = row
        return row

    def find_kept(self, query: Query[T], argument: str) -> T | None:
        """None where the database would have to be asked. It waits for none of its locks."""
        return self._current_rows().get((query, argument))

    def close(self) -> None:
        with self._lock:
            if self._watcher:
                self._watcher.close()

    def _current_rows(self) -> dict[tuple[Query[Any], str], Any]:
        if not self._watcher:
            return {}
        with self._lock:
            try:
                version = self._watcher.execute("PRAGMA data_version").fetchall()
            except sqlite3.Error:  # the query itself will wait, or report it
                return {}
            if version != self._version:
                self._version, self._rows = version, {}
            return self._rows
