"""Labeled Faces in the Wild (Huang, Ramesh, Berg and Learned-Miller, 2007) and its splits."""

import zlib
from dataclasses import dataclass, replace
from pathlib import Path

from core.data.samples import Role, Sample, by_person, read_folder
from core.errors import DataError

PHOTOS_PER_TEST_PERSON = 4
"""The most photos used per test person, so that those with hundreds do not dominate."""

_HELD_OUT = frozenset({"Ben_Affleck", "Nancy_Pelosi"})
"""Two people who have no role in the single-sample split."""


@dataclass(frozen=True)
class Pair:
    first: Sample
    second: Sample
    fold: int

    @property
    def same(self) -> bool:
        return self.first.person == self.second.person


def is_train_person(name: str) -> bool:
    """Whether packaged models may be fitted on the person with this folder name."""
    return zlib.crc32(name.encode()) % 2 == 0


def single_sample_split(folder: Path) -> list[Sample]:
    """Returns an LFW folder's photos, with roles chosen by the CRC-32 of each person's name.

    Half of the people are for training. A third of the others who have several photos are
    strangers; the rest are enrolled from their first photo and probed with the next three.
    """
    samples = []
    for person, photos in by_person(read_folder(folder)).items():
        if is_train_person(person):
            samples += [replace(photo, role=Role.TRAIN) for photo in photos]
        elif person not in _HELD_OUT:
            stranger = len(photos) > 1 and zlib.crc32(person.encode()) % 3 == 1
            samples += [
                replace(photo, role=Role.PROBE if stranger or index else Role.GALLERY)
                for index, photo in enumerate(photos[:PHOTOS_PER_TEST_PERSON])
            ]
    return samples


def read_pairs(pairs_file: Path, folder: Path) -> list[Pair]:
    """The pairs of LFW's `pairs.txt`: a line of counts, then the folds one after another."""

    def photo(person: str, number: str) -> Sample:
        return Sample(folder / person / f"{person}_{int(number):04}.jpg", person)

    try:
        (folds, half), *rows = _words(pairs_file)
        if int(folds) < 2 or len(rows) != int(folds) * 2 * int(half):
            raise ValueError
        return [
            Pair(
                photo(row[0], row[1]),
                photo(row[0] if len(row) == 3 else row[2], row[-1]),
                index // (2 * int(half)),
            )
            for index, row in enumerate(rows)
        ]
    except (ValueError, IndexError) as error:
        raise DataError(f"{pairs_file} is not a whole pairs.txt of LFW.") from error


def _words(path: Path) -> list[list[str]]:
    try:
        lines = path.read_text(encoding="utf-8-sig").splitlines()
    except OSError as error:
        raise DataError(f"Cannot read {path}: {error.strerror}.") from error
    return [line.split() for line in lines if line.strip()]
