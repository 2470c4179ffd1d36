"""Opening the files of export, import, backup and restore, where `-` means a pipe."""

import os
import shutil
import signal
import sys
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO

from core.errors import KedfaceError

PIPE = Path("-")
_STOP_SIGNALS = [known for known in signal.Signals if known.name in ("SIGTERM", "SIGHUP")]


@contextmanager
def new_file(path: Path, overwrite: bool) -> Iterator[IO[bytes]]:
    """Opens a file that only its owner can read. It appears at `path` only once it is complete."""
    if path == PIPE and sys.stdout.isatty():
        raise KedfaceError("The output is a terminal. Redirect it, and give docker compose -T.")
    if path != PIPE and path.exists() and not overwrite:
        raise KedfaceError(f"{path} exists. Choose another name, or pass --overwrite.")
    try:
        if path == PIPE:
            yield sys.stdout.buffer
            sys.stdout.buffer.flush()
        else:
            with _stop_as_exception(), _renamed_when_whole(path) as file:
                yield file
    except OSError as error:
        raise KedfaceError(f"Cannot write {path}: {error.strerror}.") from error


@contextmanager
def existing_file(path: Path) -> Iterator[IO[bytes]]:
    if path == PIPE:
        yield sys.stdin.buffer
        return
    try:
        file = path.open("rb")
    except OSError as error:
        raise KedfaceError(f"Cannot read {path}: {error.strerror}.") from error
    with file:
        yield file


@contextmanager
def seekable_file(path: Path) -> Iterator[IO[bytes]]:
    """Opens a file for random access. Piped input is first copied to an unnamed temporary file."""
    with existing_file(path) as file:
        if file.seekable():
            yield file
            return
        with tempfile.TemporaryFile() as copy:
            shutil.copyfileobj(file, copy)
            yield copy


@contextmanager
def _renamed_when_whole(path: Path) -> Iterator[IO[bytes]]:
    """Writes a `.partial` file, then renames it. If a crash leaves it behind, it is easy to see."""
    descriptor, name = tempfile.mkstemp(".partial", f"{path.name}.", path.parent)
    try:
        with os.fdopen(descriptor, "wb") as file:
            yield file
            file.flush()
            os.fsync(descriptor)
        Path(name).replace(path)
    finally:
        Path(name).unlink(missing_ok=True)


@contextmanager
def _stop_as_exception() -> Iterator[None]:
    """Turns SIGTERM and SIGHUP into `SystemExit`, so that `finally` blocks can clean up."""
    fatal = [stop for stop in _STOP_SIGNALS if signal.getsignal(stop) == signal.SIG_DFL]
    for stop in fatal:
        signal.signal(stop, lambda number, _: sys.exit(128 + number))
    try:
        yield
    finally:
        for stop in fatal:
            signal.signal(stop, signal.SIG_DFL)
