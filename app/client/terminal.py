"""Results go to standard output, all else to standard error, and the verdict is the exit code."""

import sys
import unicodedata
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from enum import IntEnum
from typing import TypeVar

from rich.console import Console
from rich.progress import MofNCompleteColumn, Progress

T = TypeVar("T")


class Exit(IntEnum):
    YES = 0
    NO = 1
    ERROR = 2
    INTERRUPTED = 130


def printable(text: object) -> str:
    """Escapes what a terminal would obey, and what the output's encoding has no bytes for."""
    tame = "".join(ascii(c)[1:-1] if unicodedata.category(c) == "Cc" else c for c in str(text))
    return tame.encode(sys.stdout.encoding, "backslashreplace").decode(sys.stdout.encoding)


def note(text: str) -> None:
    print(printable(text), file=sys.stderr)


@contextmanager
def counted(items: Iterable[T], description: str, total: int) -> Iterator[Iterable[T]]:
    """Shows a bar on a terminal, and leaves alone a standard output that is piped elsewhere."""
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
