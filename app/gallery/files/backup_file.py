"""The file that `kedface backup` writes: gzipped lines of JSON, so that it can go through a pipe.

The first line is a `Header`. Each table follows as a `TableHeader` and then a list for each row,
with bytes in base64 and times in ISO 8601. gzip's checksum, at the end, covers all of it.
"""

import gzip
import json
import zlib
from base64 import b64decode, b64encode
from collections.abc import Callable, Iterable, Iterator, Sequence
from datetime import datetime
from typing import IO, Any, Literal

from pydantic import AwareDatetime, BaseModel
from sqlalchemy import Column, DateTime, LargeBinary

from core.errors import KedfaceError

VERSION = 1
_HEADER_BYTES = 65_536
DAMAGE = (gzip.BadGzipFile, zlib.error, EOFError, ValueError, LookupError, TypeError)


class Header(BaseModel):
    format: Literal["kedface-backup"]
    version: int
    made_at: AwareDatetime
    revision: str
    """The Alembic revision of the database's schema."""


class TableHeader(BaseModel):
    name: str
    columns: list[str]
    rows: int
    last_number: int | None
    """The highest number that the table has ever given a row, if it numbers them."""


class BackupWriter:
    def __init__(self, file: IO[bytes], header: Header) -> None:
        self._gzip = gzip.GzipFile("", "wb", compresslevel=1, fileobj=file)
        self._add(header.model_dump_json())

    def add_table(self, header: TableHeader, rows: Iterable[Sequence[Any]]) -> None:
        self._add(header.model_dump_json())
        for row in rows:
            self._add(json.dumps(tuple(row), default=_as_text))

    def close(self) -> None:
        self._gzip.close()

    def _add(self, line: str) -> None:
        self._gzip.write(f"{line}\n".encode())


class BackupReader:
    """Reads a backup. A damaged file raises one of `DAMAGE`, in `finish` at the latest."""

    def __init__(self, file: IO[bytes]) -> None:
        self._gzip = gzip.GzipFile(mode="rb", fileobj=file)
        line = self._gzip.readline(_HEADER_BYTES)
        if json.loads(line)["version"] > VERSION:
            raise KedfaceError("The backup is from a newer release. Upgrade kedface.")
        self.header = Header.model_validate_json(line)

    def next_table(self) -> TableHeader:
        return TableHeader.model_validate_json(self._gzip.readline(_HEADER_BYTES))

    def rows(self, count: int, columns: Sequence[Column[Any]]) -> Iterator[dict[str, Any]]:
        parsers = [(column.name, _parser(column)) for column in columns]
        for _ in range(count):
            cells = zip(parsers, json.loads(self._gzip.readline()), strict=True)
            yield {name: None if cell is None else parse(cell) for (name, parse), cell in cells}

    def finish(self) -> None:
        if self._gzip.read(1):
            raise ValueError("more follows the last table")


def _as_text(value: bytes | datetime) -> str:
    return value.isoformat() if isinstance(value, datetime) else b64encode(value).decode()


def _parser(column: Column[Any]) -> Callable[[Any], Any]:
    kind = column.type.as_generic()
    if isinstance(kind, LargeBinary):
        return b64decode
    return datetime.fromisoformat if isinstance(kind, DateTime) else lambda cell: cell
