"""Results go to standard output, all else to standard error, and the decision is the exit code."""

import json
import os
import sys
import unicodedata
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from datetime import datetime
from enum import IntEnum
from pathlib import Path
from typing import Any, TextIO, TypeVar

from core.data.listed_paths import as_text
from core.errors import KedfaceError

T = TypeVar("T")


class Exit(IntEnum):
    YES = 0
    NO = 1
    ERROR = 2
    INTERRUPTED = 130


def printable(text: object) -> str:
    """Escapes what a terminal would obey, and what the output's encoding has no bytes for."""
    tame = "".join(ascii(c)[1:-1] if unicodedata.category(c) == "Cc" else c for c in as_text(text))
    return tame.encode(sys.stdout.encoding, "backslashreplace").decode(sys.stdout.encoding)


def note(text: str) -> None:
    print(printable(text), file=sys.stderr)


def say(text: str) -> None:
    print(printable(text))


def print_table(
    heads: Sequence[str], rows: Iterable[Sequence[object]], file: TextIO | None = None
) -> None:
    """Plain columns that are never wrapped or cut, so that ids can be copied."""
    lines = [[head.upper() for head in heads]]
    lines += [["-" if cell is None else printable(cell) for cell in row] for row in rows]
    widths = [max(map(len, column)) for column in zip(*lines, strict=True)]
    for line in lines:
        print("  ".join(map(str.ljust, line, widths)).rstrip(), file=file)


def print_json(record: Mapping[str, object]) -> None:
    """One line. A path keeps the spelling of its accents, so that a program can open it."""

    def encode(value: datetime | Path) -> str:
        if isinstance(value, datetime):
            return value.isoformat()
        return os.fsencode(value).decode(errors="surrogateescape")

    print(json.dumps(record, default=encode), flush=True)


def label(name: str, external_id: str | None) -> str:
    return f"{name} ({external_id})" if external_id else name


def person_label(answer: Mapping[str, Any]) -> str:
    """Of a subject, or of a match or face that names one."""
    return label(answer.get("name") or answer["subject"], answer.get("external_id"))


def local_time(moment: datetime | str | None) -> str | None:
    if isinstance(moment, str):
        moment = datetime.fromisoformat(moment)
    return None if moment is None else f"{moment.astimezone():%Y-%m-%d %H:%M}"


def confirm(question: str, already: bool) -> None:
    """Returns only on a yes. Where nobody can answer, as in a scheduled job, that takes --yes."""
    if not already:
        print(printable(f"{question} [y/N] "), end="", file=sys.stderr, flush=True)
        if sys.stdin.readline().strip().lower() not in ("y", "yes"):
            raise KedfaceError("Nothing was changed. Answer y, or add --yes.")


@contextmanager
def counted(items: Iterable[T], description: str, total: int) -> Iterator[Iterable[T]]:
    """Shows a bar on a terminal, and leaves alone a standard output that is piped elsewhere."""
    from rich.console import Console
    from rich.progress import MofNCompleteColumn, Progress

    console = Console(stderr=True, soft_wrap=True)
    with Progress(
        *Progress.get_default_columns(),
        MofNCompleteColumn(),
        console=console,
        transient=True,
        redirect_stdout=sys.stdout.isatty(),
        disable=total == 1 or not console.is_terminal,
    ) as bar:
        yield bar.track(items, total, description=description)
