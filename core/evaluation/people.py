"""Which people of a folder are measured, and in what roles."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import replace
from typing import Literal

from core.data.lfw import is_train_person
from core.data.reader import Problem
from core.data.samples import Role, Sample, by_person
from core.errors import DataError

Selection = Literal["all", "even", "odd", "lfw-test", "lfw-train"]

_IN_LFW = frozenset({"Aaron_Eckhart", "Colin_Powell", "George_W_Bush", "Tony_Blair"})


def is_lfw(samples: Sequence[Sample]) -> bool:
    """Whether files are named as LFW's are, and its first or best known people are among them."""
    named = [
        s.person for s in samples if re.fullmatch(r"_\d{4}", s.path.stem.removeprefix(s.person))
    ]
    return len(named) > len(samples) / 2 and not _IN_LFW.isdisjoint(named)


def selected(samples: Sequence[Sample], people: Selection | None) -> tuple[list[Sample], Selection]:
    """Selects people's photos. The default is everyone, but for LFW only its test half."""
    people = people or ("lfw-test" if is_lfw(samples) else "all")

    def is_kept(person: str) -> bool:
        if people in ("lfw-test", "lfw-train"):
            return is_train_person(person) == (people == "lfw-train")
        if people == "all":
            return True
        if not (digits := re.findall("[0-9]", person)):
            raise DataError(f"--people {people} needs a number in each name. {person!r} has none.")
        return int(digits[-1]) % 2 == (people == "odd")

    # Extended Yale B keeps a frame with no light on beside each person's photos.
    kept = [s for s in samples if is_kept(s.person) and not s.path.stem.endswith("_Ambient")]
    if not kept:
        raise DataError(f"--people {people} leaves nobody in {samples[0].path.parent.parent}.")
    return kept, people


def first_photos(samples: Iterable[Sample]) -> list[Sample]:
    return [photos[0] for photos in by_person(samples).values()]


def too_few(needed: str, problems: Sequence[Problem]) -> DataError:
    cause = "".join(
        f" {len(problems)} photos cannot be used, such as {first.path}: {first.reason}"
        for first in problems[:1]
    )
    return DataError(f"There are too few photos: this needs {needed}.{cause}")


def with_single_sample_roles(samples: Sequence[Sample]) -> list[Sample]:
    """Assigns roles for the single-sample protocol.

    Every third person with several photos is a stranger. The others enrol their first photo.
    """
    people = by_person(samples)
    strangers = set([person for person, photos in people.items() if len(photos) > 1][1::3])
    return [
        replace(photo, role=Role.PROBE if index or person in strangers else Role.GALLERY)
        for person, photos in people.items()
        for index, photo in enumerate(photos)
    ]
