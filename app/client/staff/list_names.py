"""A staff list's name in the service. A list owns the subjects whose `origin` is that name."""

import hashlib
from pathlib import Path

from app.gallery.names import tidy
from core.data.listed_paths import as_text

_PREFIX = "list:"
_LONGEST_NAME = 200


def origin_of(path: Path, sheet: str | None, given_name: str | None) -> str:
    """Returns a list's origin: its given name, or else its file's full path and its sheet."""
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
    """Returns the name in an origin, in the form that `--list-name` takes."""
    return (origin or "").removeprefix(_PREFIX)
