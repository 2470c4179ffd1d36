"""Lists of labelled photos, from a folder per person or from a manifest. No photo is opened."""

import os
import re
from collections.abc import Iterable
from dataclasses import dataclass
from enum import StrEnum
from pathlib import Path

from core.data.listed_paths import AmbiguousPathError, ListedPaths, as_text, parse_listed
from core.data.spreadsheets import DEFAULT_OPTIONS, Row, TableOptions, read_table
from core.errors import DataError

CLEAR = "clear"
"""The condition of a photo for which no occlusion or other condition is given."""


class Role(StrEnum):
    TRAIN = "train"
    GALLERY = "gallery"
    PROBE = "probe"
    """A probe is mated if its person is in the gallery, and is otherwise a stranger's."""


@dataclass(frozen=True)
class Sample:
    path: Path
    person: str
    role: Role | None = None
    condition: str = CLEAR
    """A lower-case label: a kind of occlusion, or any other grouping for the report."""


PATH_HEADINGS = (
    "file, file name, file path, photo, photo path, image, image path",
    "photo file, photo file name, image file, image file name, picture, picture file, photograph",
)
_COLUMNS = {
    "path": PATH_HEADINGS,
    "person": ("name, subject, identity, label", "full name, employee name"),
    "role": ("split, set",),
    "condition": ("occlusion, cover",),
}
_ROLES = {
    **dict.fromkeys(("train", "training"), Role.TRAIN),
    **dict.fromkeys(("gallery", "enrol", "enroll"), Role.GALLERY),
    **dict.fromkeys(("probe", "mated", "stranger", "test", "query"), Role.PROBE),
}
_CLEAR_WORDS = {"", "-", "n/a", "na", "null", "none", "neutral", "normal"}
_CLUTTER = re.compile(
    r"\..*|__MACOSX|@eaDir|Icon\r|(eh)?thumbs\.db|desktop\.ini|readme|licen[cs]e"
    r"|.*\.(txt|md|csv|tsv|xlsx?|ods|json|xml|xmp|aae)",
    re.IGNORECASE,
)


def read_samples(
    source: Path, root: Path | None = None, options: TableOptions = DEFAULT_OPTIONS
) -> list[Sample]:
    """The photos of a folder per person, or of a manifest whose paths start from `root`."""
    if not source.exists():
        raise DataError(f"{source} does not exist. Give a folder per person or a manifest.")
    return read_folder(source) if source.is_dir() else read_manifest(source, root, options)


def read_folder(folder: Path) -> list[Sample]:
    """Every photo below `folder`, in natural order; its first sub-folder names its person."""
    samples = [
        Sample(path, as_text(person.name))
        for person in entries(folder)
        if person.is_dir()
        for path in photo_files(person)
    ]
    if not samples:
        raise DataError(
            f"{folder} has no sub-folder with photos. Give each person a folder: "
            f"{folder / 'Name' / 'photo.jpg'}"
        )
    return samples


def photo_files(folder: Path) -> list[Path]:
    """Returns the files below `folder`, except those that systems and photo managers add.

    Files are not filtered by image suffix, so one that is not a photo is reported when opened.
    """
    return [
        path
        for entry in entries(folder)
        for path in (photo_files(entry) if entry.is_dir() else [entry])
    ]


def read_manifest(
    manifest: Path, root: Path | None = None, options: TableOptions = DEFAULT_OPTIONS
) -> list[Sample]:
    """The rows of a table with the columns path, person, role and condition.

    Only the path is needed: the person defaults to the photo's folder. Relative paths start from
    `root`, by default the manifest's folder. A photo with two roles takes two rows.
    """
    rows = read_table(manifest, _COLUMNS, [["path"]], options).rows
    if not rows:
        raise DataError(f"{manifest} lists no photos below its header.")
    paths = ListedPaths(manifest, root, (row.cells["path"] for row in rows))
    samples = [_sample(manifest, paths, row) for row in rows]
    _check_consistent(manifest, rows, samples)
    if not any(os.path.exists(sample.path) for sample in samples):  # noqa: PTH110 (never raises)
        raise DataError(
            f"None of the photos in {manifest} exists; the first would be {samples[0].path}. "
            "Name the folder that its paths start from with --root."
        )
    return list(dict.fromkeys(samples))


def for_training(samples: Iterable[Sample]) -> list[Sample]:
    """The samples that may be fitted on: all but the gallery and the probes."""
    return [sample for sample in samples if sample.role in (Role.TRAIN, None)]


def by_person(samples: Iterable[Sample]) -> dict[str, list[Sample]]:
    people: dict[str, list[Sample]] = {}
    for sample in samples:
        people.setdefault(sample.person, []).append(sample)
    return people


def _sample(manifest: Path, paths: ListedPaths, row: Row) -> Sample:
    where = f"{manifest}, {row.place}"
    if not row.cells["path"]:
        raise DataError(f"{where}: the path is empty.")
    listed = parse_listed(row.cells["path"])
    person = row.cells["person"] or listed.parent.name
    if not person:
        raise DataError(f"{where}: {listed} has no person, and no folder that would name one.")
    role = row.cells["role"].casefold()
    if role and role not in _ROLES:
        raise DataError(f"{where}: the role {role!r} is not one of train, gallery or probe.")
    condition = row.cells["condition"].casefold()
    condition = CLEAR if condition in _CLEAR_WORDS else condition
    try:
        return Sample(paths.find(row.cells["path"]), person, _ROLES.get(role), condition)
    except AmbiguousPathError as error:
        raise DataError(f"{where}: {error}") from None


def _check_consistent(manifest: Path, rows: list[Row], samples: list[Sample]) -> None:
    has_roles = any(sample.role for sample in samples)
    people: dict[Path, str] = {}
    spellings: dict[str, str] = {}
    for row, sample in zip(rows, samples, strict=True):
        where = f"{manifest}, {row.place}"
        if has_roles and sample.role is None:
            raise DataError(f"{where}: the role is empty. Give every row a role, or none.")
        spelling = spellings.setdefault(" ".join(sample.person.casefold().split()), sample.person)
        if spelling != sample.person:
            raise DataError(
                f"{where}: is {sample.person!r} the same person as {spelling!r}? "
                "Spell them alike, or tell them apart by more than letter case and spaces."
            )
        if people.setdefault(sample.path, sample.person) != sample.person:
            raise DataError(
                f"{where}: this photo is listed as both {people[sample.path]!r} and "
                f"{sample.person!r}."
            )


def entries(folder: Path) -> list[Path]:
    """The files and folders in `folder`, in natural order and without clutter."""
    try:
        found = [entry for entry in folder.iterdir() if not _CLUTTER.fullmatch(entry.name)]
    except OSError as error:
        raise DataError(f"Cannot list {folder}: {error.strerror}.") from error
    return sorted(found, key=_natural_order)


def _natural_order(path: Path) -> tuple[list[int | str], str]:
    """Returns a sort key that puts 2.jpg before 10.jpg."""
    parts = re.split(r"([0-9]+)", path.name)
    return [int(part) if odd % 2 else part for odd, part in enumerate(parts)], path.name
