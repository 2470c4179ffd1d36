"""Photos to enrol, and the checks that no two of them contradict each other."""

import unicodedata
from dataclasses import dataclass, field, replace
from pathlib import Path

from core.errors import DataError


@dataclass(frozen=True)
class Entry:
    path: Path
    subject: str
    metadata: dict[str, str] = field(default_factory=dict)
    where: str = ""
    """The line of a CSV that lists it."""
    problem: str | None = None
    """Why it is not to be sent."""
    named_by_file: bool = False


def check_file_names(found: list[Entry]) -> None:
    """`people/*` would make one subject of everyone's front.jpg."""
    first: dict[str, Path] = {}
    for entry in (entry for entry in found if entry.named_by_file and not entry.problem):
        if (other := first.setdefault(entry.subject, entry.path)).parent != entry.path.parent:
            raise DataError(
                f"{other} and {entry.path} would both be enrolled as {entry.subject!r}. If each "
                "folder is a person, give the folder above them. If not, enrol them one by one."
            )


def reconciled(found: list[Entry]) -> list[Entry]:
    """Each photo once, with all of its subject's metadata, so that the order of sending is moot."""
    found = [replace(entry, subject=_as_typed(entry.subject)) for entry in found]
    metadata: dict[str, dict[str, str]] = {}
    owners: dict[Path, dict[str, None]] = {}
    spellings: dict[str, dict[str, None]] = {}
    for entry in found:
        if not entry.problem:
            metadata.setdefault(entry.subject, {}).update(entry.metadata)
            owners.setdefault(entry.path, {})[entry.subject] = None
            spellings.setdefault(_plain(entry.subject), {})[entry.subject] = None
    settled: dict[object, Entry] = {}
    for entry in found:
        if entry.problem:
            settled[len(settled)] = entry
            continue
        problem = _doubt(list(owners[entry.path]), list(spellings[_plain(entry.subject)]))
        whole = replace(entry, metadata=metadata[entry.subject], problem=problem)
        settled.setdefault((entry.path, entry.subject), whole)
    return list(settled.values())


def _as_typed(name: str) -> str:
    """Without the differences that a Mac's file names or a web page's spaces bring."""
    return unicodedata.normalize("NFC", name).replace("\N{NO-BREAK SPACE}", " ").strip()


def _plain(name: str) -> str:
    return " ".join(name.casefold().split())


def _doubt(owners: list[str], spellings: list[str]) -> str | None:
    if len(owners) > 1:
        return f"This photo is listed as both {owners[0]!r} and {owners[1]!r}."
    if len(spellings) > 1:
        return (
            f"Are {spellings[0]!r} and {spellings[1]!r} one person? Spell them alike, "
            "or tell them apart by more than letter case and spaces."
        )
    if any(unicodedata.category(character) == "Cs" for character in owners[0]):
        return "The name is not UTF-8 text. Rename the file or folder."
    return None
