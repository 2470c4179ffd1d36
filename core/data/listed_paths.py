"""Finds the files that a table lists, even if the table was written on another machine."""

import os
import unicodedata
from collections.abc import Iterable
from functools import cached_property
from pathlib import Path, PureWindowsPath
from urllib.parse import unquote

from core.errors import DataError

_Parts = tuple[str, ...]


class AmbiguousPathError(DataError):
    """Several files fit a listed path equally well."""


def as_text(name: object) -> str:
    """Returns a file name or argument as NFC text, even if an ASCII locale left it undecoded."""
    text = str(name).encode(errors="surrogateescape").decode(errors="surrogateescape")
    return unicodedata.normalize("NFC", text)


class ListedPaths:
    """Resolves the paths of one table, ignoring slashes, letter case and Unicode form.

    A relative path starts from `root`, by default the table's folder. An absolute one that does not
    exist here, as C:/HR/Photos/X.JPG, is the file below that folder whose path ends most like it.
    """

    def __init__(self, table: Path, root: Path | None, cells: Iterable[str]) -> None:
        self._root = root or table.parent
        self._root_is_given = root is not None
        self._listings: dict[Path, dict[str, list[Path]]] = {}
        self._shared_folders: dict[str, _Parts] = {}
        """For each drive or share, the folders with which all of its listed paths begin."""
        for listed in map(parse_listed, cells):
            drive, folders = listed.anchor.casefold(), _folded(listed.parent.parts)
            shared = self._shared_folders.get(drive, folders)
            self._shared_folders[drive] = shared[: _common_start(shared, folders)]

    def find(self, cell: str) -> Path:
        """The file that `cell` means or, if there is none, a path that does not exist."""
        listed = parse_listed(cell)
        spelt = Path(os.fsdecode(listed.as_posix().encode()))  # a path that any locale can open
        if os.path.exists(self._root / spelt):  # noqa: PTH110 (Path.exists can raise)
            return self._root / spelt
        found = self._by_ending(listed) if listed.anchor else self._by_walking(listed)
        found = [path for path in found if as_text(path.name) == listed.name] or found
        if len(found) > 1:
            first, second = map(as_text, sorted(found)[:2])
            raise AmbiguousPathError(f"{cell} is ambiguous: it could be {first} or {second}.")
        return found[0] if found else spelt if listed.anchor else self._root / spelt

    def _by_walking(self, listed: PureWindowsPath) -> list[Path]:
        places = [self._root]
        for part in _folded(listed.parts):
            places = [path for place in places for path in self._listing(place).get(part, [])]
        return places

    def _listing(self, folder: Path) -> dict[str, list[Path]]:
        if folder not in self._listings:
            _, folders, files = next(os.walk(folder), ("", [], []))
            self._listings[folder] = _by_name(folder / name for name in (*folders, *files))
            self._listings[folder][".."] = [folder / ".."]
        return self._listings[folder]

    def _by_ending(self, listed: PureWindowsPath) -> list[Path]:
        wanted = _folded(listed.parts)
        # Folders that tell the table's rows apart must agree: Ann/1.jpg is never Bob/1.jpg.
        needed = len(wanted) - len(self._shared_folders[listed.anchor.casefold()])
        fits: dict[tuple[int, bool], list[Path]] = {}
        for path in self._all_files.get(wanted[-1], []):
            below = _folded(path.relative_to(self._root).parts)
            agreeing = _common_start(below[::-1], wanted[::-1])
            wholly = agreeing == len(below)
            if wholly or (self._root_is_given and agreeing >= needed):
                fits.setdefault((agreeing, wholly), []).append(path)
        return fits[max(fits)] if fits else []

    @cached_property
    def _all_files(self) -> dict[str, list[Path]]:
        walk = os.walk(self._root)
        return _by_name(Path(folder, name) for folder, _, names in walk for name in names)


def parse_listed(cell: str) -> PureWindowsPath:
    """Parses a listed path. It may be in quotes (Explorer's "Copy as path") or a file: URL."""
    text = cell.strip('"')
    if text.lower().startswith("file://"):
        text = unquote(text[len("file:") :])
        text = text.removeprefix("///") if text[4:5] == ":" else text.replace("///", "/", 1)
    return PureWindowsPath(text)


def _folded(parts: Iterable[str]) -> _Parts:
    return tuple(as_text(part).casefold() for part in parts)


def _by_name(paths: Iterable[Path]) -> dict[str, list[Path]]:
    named: dict[str, list[Path]] = {}
    for path in paths:
        named.setdefault(as_text(path.name).casefold(), []).append(path)
    return named


def _common_start(one: _Parts, other: _Parts) -> int:
    pairs = enumerate(zip(one, other, strict=False))
    return next((i for i, (a, b) in pairs if a != b), min(len(one), len(other)))
