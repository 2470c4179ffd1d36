"""What a staff list is called in the service. It owns the subjects that have its `origin`."""

import hashlib
import re
from pathlib import Path, PurePosixPath

from app.gallery.names import tidy
from core.data.listed_paths import as_text

_PREFIX = "list:"
_LONGEST_NAME = 200
_SHEET = re.compile(r"\[[^\[]*\]$")
_WORD = re.compile(r"[^\W\d_]+")


def origin_of(path: Path, sheet: str | None, given_name: str | None) -> str:
    """Unless it is given a name, a list is known by its file's whole path and its sheet."""
    if given_name:
        return _PREFIX + tidy(as_text(given_name))
    place = (path.parent.resolve() / path.name).as_posix()
    name = tidy(as_text(f"{place}[{sheet.casefold()}]" if sheet else place))
    # A folder's name may be in any encoding, and the service stores only text.
    name = name.encode(errors="backslashreplace").decode()
    if len(name) > _LONGEST_NAME:
        name = f"{hashlib.sha256(name.encode()).hexdigest()[:12]}/{name[-_LONGEST_NAME:]}"
    return _PREFIX + name


def is_from_list(origin: str | None) -> bool:
    return origin is not None and origin.startswith(_PREFIX)


def list_name(origin: str | None) -> str:
    """As `--list-name` takes it."""
    return (origin or "").removeprefix(_PREFIX)


def named_alike(first: str, second: str) -> bool:
    """As staff-may.csv and Staff (2).xlsx are, and no two sheets of different names."""
    names = (list_name(first).casefold(), list_name(second).casefold())
    sheets = {found[0] for name in names if (found := _SHEET.search(name))}
    one, other = (_WORD.findall(PurePosixPath(_SHEET.sub("", name)).stem) for name in names)
    return one[:1] == other[:1] and len(sheets) < 2
