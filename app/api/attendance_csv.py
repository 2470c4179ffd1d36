"""The attendance sheet as a CSV file that Excel opens correctly."""

import codecs
import csv
import io
import re
from collections.abc import Callable, Iterable, Iterator
from datetime import datetime
from functools import cache

from app.service.presence.attendance import Attendance

COLUMNS = ("date", "subject", "subject_id", "external_id", "first_seen", "last_seen", "duration")

# Also after a separator, since a spreadsheet that expects the other one starts a new cell there.
_FORMULA_START = re.compile(r'(^|[,;])(?=[\s"]*[=+\-@\uff1d\uff0b\uff0d\uff20])')
_MONTH = r"(jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*"
_READ_AS_VALUE = re.compile(
    rf"[$€£(.]?\d[\d\s.,:/%$€£)e+-]*([ap]m)?|true|false|#\S+"
    rf"|\d+[ /-]?{_MONTH}[\d ,/-]*|{_MONTH}[ /-]?\d[\d ,/-]*",
    re.IGNORECASE,
)
_SHOWN_UNCHANGED = re.compile(r"[1-9][0-9]{0,10}")


def as_csv(days: Iterable[list[Attendance]], separator: str) -> Iterator[bytes]:
    """Yields the file in pieces. It starts with a byte-order mark, so Excel reads it as UTF-8."""
    yield codecs.BOM_UTF8 + _lines([COLUMNS], separator)
    as_text = cache(text_cell)  # the same names come every day
    for rows in days:
        yield _lines((_cells(row, as_text) for row in rows), separator)


def text_cell(text: str) -> str:
    """Adds an apostrophe where a spreadsheet would read text as a formula, number or date."""
    if _READ_AS_VALUE.fullmatch(text) and not _SHOWN_UNCHANGED.fullmatch(text):
        text = f"'{text}"
    return _FORMULA_START.sub(r"\1'", text)


def _lines(rows: Iterable[Iterable[str]], separator: str) -> bytes:
    text = io.StringIO()
    csv.writer(text, delimiter=separator).writerows(rows)
    return text.getvalue().encode()


def _cells(row: Attendance, as_text: Callable[[str], str]) -> tuple[str, ...]:
    who = (as_text(row.subject), row.subject_id, as_text(row.external_id or ""))
    if row.first_seen is None or row.last_seen is None:
        return (row.date.isoformat(), *who, "", "", "")
    times = (_clock(row.first_seen), _clock(row.last_seen))
    return (row.date.isoformat(), *who, *times, _duration(row.first_seen, row.last_seen))


def _clock(moment: datetime) -> str:
    """Formats a time without its offset from UTC, which Excel cannot read."""
    return moment.isoformat(" ")[: len("YYYY-MM-DD HH:MM:SS")]


def _duration(first: datetime, last: datetime) -> str:
    """Formats the time elapsed. Subtracting datetimes would be wrong across a change of clocks."""
    minutes, seconds = divmod(int(last.timestamp()) - int(first.timestamp()), 60)
    return f"{minutes // 60}:{minutes % 60:02}:{seconds:02}"
