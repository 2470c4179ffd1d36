"""A staff list: a table with a row for each photo, which says whose it is."""

import os
import re
from dataclasses import dataclass
from pathlib import Path

from app.client.staff.entries import Entry
from app.client.staff.expiry_dates import AmbiguousDateError, DateOrder, read_expiry
from app.client.staff.list_names import origin_of
from app.gallery.names import tidy
from core.data.listed_paths import AmbiguousPathError, ListedPaths
from core.data.samples import PATH_HEADINGS
from core.data.spreadsheets import DEFAULT_OPTIONS, Row, TableOptions, read_table
from core.errors import DataError


def _numbers_of(*holders: str) -> str:
    return ", ".join(f"{one} {word}" for one in holders for word in ("number", "no", "nr", "id"))


COLUMNS = {
    "name": (
        "subject, person, full name, identity, label",
        "employee name, staff name, student name, member name, visitor name, display name",
    ),
    "first_name": ("given name, given names, first names, forename, forenames",),
    "last_name": ("family name, surname",),
    "path": PATH_HEADINGS,
    "external_id": (
        _numbers_of("employee", "emp", "staff", "personnel", "student", "member"),
        _numbers_of("badge", "payroll"),
        "id, id number",
    ),
    "expires": (
        "expires at, expires on, expiry, expiry date, expiration, expiration date",
        "valid until, valid to, valid through, access until, access ends",
        "end date, leaving date, last day, termination date, contract end, contract end date",
    ),
}
_REQUIRED = (("name", "path"), ("first_name", "last_name", "path"))
_NAME_PARTS = ("first_name", "last_name")
_FORMULA_ERROR = re.compile(r"#(N/A|(REF|VALUE|NUM|NULL|DIV/0|SPILL)!|NAME\?|#+)|Err:\d+")
_ROUNDED_NUMBER = re.compile(r"\d([.,]\d+)?E\+\d+")
_NO_ID = ("-", "n/a")


@dataclass(frozen=True)
class ListOptions:
    table: TableOptions = DEFAULT_OPTIONS
    root: Path | None = None
    """The folder that holds the photos. By default it is the list's own folder."""
    date_order: DateOrder | None = None
    name: str | None = None
    """The list's name in the service. By default it is the file's path and its sheet."""


@dataclass(frozen=True)
class StaffList:
    origin: str
    entries: list[Entry]
    columns: frozenset[str]
    """The `COLUMNS` that the list has. A missing column leaves that field of a subject alone."""
    metadata_keys: list[str]


def read_staff_list(path: Path, options: ListOptions) -> StaffList:
    mapped = options.table.headings
    by_parts = all(mapped.get(part) for part in _NAME_PARTS) and "name" not in mapped
    table = read_table(path, COLUMNS, _REQUIRED, options.table)
    whole_name = "name" in table.headings and not by_parts
    # The name is read from one column or from its parts. The unused columns become metadata.
    spare = _NAME_PARTS if whole_name else ("name",)
    as_metadata = {key: table.headings[key] for key in spare if key in table.headings}
    paths = ListedPaths(path, options.root, (row.cells["path"] for row in table.rows))
    origin = origin_of(path, options.table.sheet, options.name)
    entries = [_entry(path, row, as_metadata, paths, origin, options) for row in table.rows]
    usable = [entry.path for entry in entries if not entry.problem]
    if len(usable) > 1 and not any(map(os.path.exists, usable)):
        raise DataError(
            f"None of the photos in {path} exists; the first would be {usable[0]}. "
            "Name the folder that holds them with --root."
        )
    metadata_keys = [*table.other_headings, *as_metadata.values()]
    return StaffList(origin, entries, frozenset(table.headings), metadata_keys)


def _entry(
    table: Path,
    row: Row,
    as_metadata: dict[str, str],
    paths: ListedPaths,
    origin: str,
    options: ListOptions,
) -> Entry:
    cells = {key: cell for key, cell in row.cells.items() if key not in as_metadata}
    name = tidy(" ".join(cells.get(key, "") for key in ("name", *_NAME_PARTS)))
    external_id = _external_id(cells["external_id"])
    expires_at = None
    person_problem = _damage(cells) or (None if name else "The name is empty.")
    try:
        expires_at = read_expiry(cells["expires"], options.date_order)
    except AmbiguousDateError as error:
        raise DataError(f"{table}, {row.place}: {error}") from None
    except DataError as error:
        person_problem = person_problem or str(error)
    photo, photo_problem = table, None
    try:
        if cells["path"]:
            photo = paths.find(cells["path"])
        else:
            photo_problem = "The path is empty."
    except AmbiguousPathError as error:
        photo_problem = str(error)
    details = {heading: row.cells[key] for key, heading in as_metadata.items() if row.cells[key]}
    return Entry(
        photo,
        name,
        external_id=external_id,
        metadata=row.others | details,
        expires_at=expires_at,
        origin=origin,
        where=f"{table.name}, {row.place}",
        person_problem=person_problem,
        photo_problem=photo_problem,
    )


def _external_id(cell: str) -> str | None:
    """Returns the id in a cell. Exporters write ="0042" or '0042 to keep the leading zeros."""
    if guarded := re.fullmatch(r"""="(.*)"|'(\d+)""", cell):
        return guarded[1] or guarded[2]
    return None if cell.casefold() in _NO_ID else cell or None


def _damage(cells: dict[str, str]) -> str | None:
    """Returns a message if a cell holds a formula error, or an id that a spreadsheet rounded."""
    for key, cell in cells.items():
        if key != "path" and _FORMULA_ERROR.fullmatch(cell):
            return f"The {key} is the spreadsheet error {cell}."
    if _ROUNDED_NUMBER.fullmatch(number := cells["external_id"]):
        return f"A spreadsheet has rounded the id to {number}. Format its column as text."
    return None
