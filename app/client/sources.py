"""Whose photo is which: from files, a folder per person, a folder of `Name.jpg`, or a CSV."""

import os
import re
from collections.abc import Iterator, Sequence
from pathlib import Path

from app.client.entries import Entry, check_file_names, reconciled
from core.data.listed_paths import ListedPaths
from core.data.samples import PATH_HEADINGS, entries, photo_files
from core.data.spreadsheets import read_table
from core.errors import DataError

_COLUMNS = {
    "name": ("subject, person, full name, identity, label",),
    "path": PATH_HEADINGS,
}
_TABLES = (".csv", ".tsv", ".txt")
_WORKBOOKS = (".xlsx", ".xls", ".ods", ".numbers")
_CAMERA_NAME = re.compile(
    r"(_?(IMG|DSC[FN]?|PXL|MVIMG|WIN|image|photo|(WhatsApp Image|Screen ?shot) )[-_ ]?E?\d"
    r"|(19|20)\d{6}[-_]\d{6}).*",
    re.IGNORECASE,
)


def read_entries(sources: Sequence[Path], subject: str | None, root: Path | None) -> list[Entry]:
    """With `subject`, every photo is theirs. A CSV's relative paths start from `root`."""
    found = [entry for source in sources for entry in _source(source, subject, root)]
    if not found:
        raise _no_photos(sources)
    check_file_names(found)
    return reconciled(found)


def photos_in(sources: Sequence[Path]) -> list[Path]:
    photos = [path for at in sources for path in (photo_files(at) if at.is_dir() else [at])]
    if not photos:
        raise _no_photos(sources)
    return photos


def _no_photos(sources: Sequence[Path]) -> DataError:
    return DataError(f"There are no photos in {', '.join(map(str, sources))}.")


def _source(source: Path, subject: str | None, root: Path | None) -> Iterator[Entry]:
    suffix = "" if source.is_dir() else source.suffix.lower()
    if not source.exists():
        raise DataError(f"{source} does not exist.")
    if suffix in _WORKBOOKS:
        raise DataError(f'{source} is a workbook. Save its sheet as "CSV UTF-8", and give that.')
    if suffix in _TABLES:
        if subject is not None:
            raise DataError(f"{source} names its people itself. Leave out --subject.")
        return _table(source, root or source.parent)
    if subject is not None:
        return (Entry(path, subject) for path in photos_in([source]))
    return _folder(source) if source.is_dir() else iter([_named_by_file(source)])


def _named_by_file(path: Path) -> Entry:
    problem = None
    if _CAMERA_NAME.fullmatch(path.stem):
        problem = "A camera's file name says nothing of the person. Rename it, or give --subject."
    return Entry(path, path.stem, problem=problem, named_by_file=True)


def _folder(folder: Path) -> Iterator[Entry]:
    """Most of its entries decide the layout. The others are reported, and never guessed at."""
    inside = entries(folder)
    people = {entry: photo_files(entry) for entry in inside if entry.is_dir()}
    loose = [entry for entry in inside if entry not in people]
    per_person = sum(map(bool, people.values())) >= len(loose)
    if not per_person and all(_is_numbered(path) for path in loose):
        raise DataError(
            f"{folder} looks like one person's numbered photos. Give their name with --subject, "
            "or give the folder above. If the numbers are people's ids, list them in a CSV."
        )
    for person, photos in people.items():
        problem = _folder_problem(person, photos, per_person)
        if problem:
            yield Entry(person, person.name, problem=problem)
        else:
            yield from (Entry(path, person.name) for path in photos)
    for path in loose:
        stray = Entry(path, "", problem="It lies beside the people's folders. Move it into one.")
        yield stray if per_person else _named_by_file(path)


def _is_numbered(path: Path) -> bool:
    """As 1.jpg is, or Grace_Hopper/Grace_Hopper_0001.jpg."""
    folder = re.escape(path.absolute().parent.name)
    return bool(re.fullmatch(rf"\d\d?|{folder}[-_ (]*\d+\)?", path.stem, re.IGNORECASE))


def _folder_problem(folder: Path, photos: list[Path], per_person: bool) -> str | None:
    if not photos:
        return "The folder has no photos."
    if not per_person:
        return "It is a folder among photos that are named by file. Enrol it by itself."
    if len({path.parent for path in photos} - {folder}) > 1:
        return (
            "It holds further folders, which may be different people. "
            "Enrol it by itself, with --subject if it is one person."
        )
    return None


def _table(table: Path, root: Path) -> Iterator[Entry]:
    listed = []
    rows = read_table(table, _COLUMNS, [list(_COLUMNS)]).rows
    paths = ListedPaths(table, root, (row.cells["path"] for row in rows))
    for row in rows:
        empty = [f"The {column} is empty." for column, cell in row.cells.items() if not cell]
        path = paths.find(row.cells["path"]) if row.cells["path"] else table
        where = f"{table.name}, {row.place}"
        listed.append(Entry(path, row.cells["name"], row.others, where, " ".join(empty) or None))
    usable = [entry.path for entry in listed if not entry.problem]
    if len(usable) > 1 and not any(map(os.path.exists, usable)):
        raise DataError(
            f"None of the photos in {table} exists; the first would be {usable[0]}. "
            "Name the folder that its paths start from with --root."
        )
    return iter(listed)
