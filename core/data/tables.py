"""CSV files as spreadsheets save them. Imports nothing heavy."""

import csv
import io
import json
import unicodedata
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import islice
from pathlib import Path

from core.errors import DataError

SEPARATORS = ",;\t|"
HEADER_WITHIN = 20
"""How many rows of titles and notes may stand above the header."""

Columns = Mapping[str, Sequence[str]]
"""For each column that the caller knows, the other headings that people give it."""


@dataclass(frozen=True)
class Row:
    line: int
    cells: dict[str, str]
    """The known columns, all of them; one that the file lacks is empty."""
    others: dict[str, str]
    """The further columns that are filled in, under the file's own headings."""


def read_table(path: Path, columns: Columns, required: Sequence[str]) -> list[Row]:
    """The rows below the first line that has a heading for each `required` column.

    Headings match in any letter case and order. Cells are trimmed and NFC-normalised, and empty
    rows are left out.
    """
    text = _read_text(path)
    keys = {_plain(name): key for key, names in columns.items() for name in (key, *names)}
    for separator in SEPARATORS:
        rows = _rows(path, text, separator)
        for _, headings in islice(rows, HEADER_WITHIN):
            if set(required) <= {keys.get(_plain(heading)) for heading in headings}:
                known = _known_columns(path, headings, keys, columns)
                return [
                    _row(path, line, cells, headings, known, columns)
                    for line, cells in rows
                    if cells != headings  # two tables pasted together repeat their header
                ]
    raise DataError(
        f"{path} has no header row with the column{'s' * (len(required) > 1)} "
        f"{' and '.join(required)}. Its first row should read: {','.join(columns)}"
    )


def _read_text(path: Path) -> str:
    try:
        content = path.read_bytes()
        return content.decode(json.detect_encoding(content))  # UTF-8, or UTF-16 by its mark
    except OSError as error:
        raise DataError(f"Cannot read {path}: {error.strerror}.") from error
    except UnicodeDecodeError as error:
        line = content.count(b"\n", 0, error.start) + 1
        raise DataError(
            f'{path}, line {line}: this is not UTF-8 text. Save the sheet as "CSV UTF-8".'
        ) from error


def _rows(path: Path, text: str, separator: str) -> Iterator[tuple[int, list[str]]]:
    reader = csv.reader(io.StringIO(text, newline=""), delimiter=separator, skipinitialspace=True)
    line = 1
    try:
        for cells in reader:
            trimmed = [unicodedata.normalize("NFC", cell).strip() for cell in cells]
            if any(trimmed):
                yield line, trimmed
            line = reader.line_num + 1
    except csv.Error as error:
        raise DataError(f"{path}, line {line}: {error}. Is a closing quote missing?") from error


def _plain(heading: str) -> str:
    return "".join(filter(str.isalnum, heading.casefold()))


def _known_columns(
    path: Path, headings: list[str], keys: dict[str, str], columns: Columns
) -> dict[int, str]:
    """Which column each position holds. A column's own name wins over its other headings."""
    plain = [_plain(heading) for heading in headings]
    named = {key for key in columns if _plain(key) in plain}
    known = {
        position: keys[name]
        for position, name in enumerate(plain)
        if name in keys and (keys[name] not in named or name == _plain(keys[name]))
    }
    for key, count in Counter(known.values()).items():
        if count > 1:
            rivals = " and ".join(repr(headings[i]) for i in known if known[i] == key)
            raise DataError(f"{path}: both {rivals} could be the {key} column. Rename one.")
    return known


def _row(
    path: Path,
    line: int,
    cells: list[str],
    headings: list[str],
    known: dict[int, str],
    columns: Columns,
) -> Row:
    if any(cells[len(headings) :]):
        raise DataError(
            f"{path}, line {line}: there are more cells than headings. "
            "Put quotes around a value that contains the separator."
        )
    filled = {position: cell for position, cell in enumerate(cells) if cell}
    values = dict.fromkeys(columns, "") | {known[i]: filled[i] for i in filled if i in known}
    for key, value in values.items():
        if "\n" in value or "\r" in value:
            raise DataError(
                f"{path}, line {line}: the {key} runs over several lines. "
                "Is a closing quote missing?"
            )
    others = {headings[i]: filled[i] for i in filled if i not in known and headings[i]}
    return Row(line, values, others)
