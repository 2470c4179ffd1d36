"""Which enrolled subject each person on a staff list is, and who has left it."""

from collections import Counter
from collections.abc import Callable, Hashable, Iterable, Sequence
from dataclasses import dataclass
from datetime import datetime
from typing import Any

from app.client.entries import Entry
from app.client.staff_list import ORIGIN_PREFIX
from app.gallery.names import canonical


@dataclass(frozen=True)
class EnrolledFace:
    id: str
    photo_sha256: str
    origin: str | None


@dataclass(frozen=True, eq=False)
class EnrolledPerson:
    id: str
    name: str
    external_id: str | None
    origin: str | None
    metadata: dict[str, Any]
    expires_at: datetime | None
    faces: Sequence[EnrolledFace]

    @property
    def photos(self) -> set[str]:
        return {face.photo_sha256 for face in self.faces}


@dataclass(frozen=True, eq=False)
class ListedPerson:
    rows: Sequence[Entry]
    photos: dict[str, Entry]
    """The rows whose photo can be read, by its SHA-256."""

    @property
    def details(self) -> Entry:
        """All of a person's rows carry the same details."""
        return self.rows[0]

    @property
    def failures(self) -> list[Entry]:
        return [row for row in self.rows if row.problem]

    @property
    def name(self) -> str:
        return self.details.subject

    @property
    def external_id(self) -> str | None:
        return self.details.external_id


Person = ListedPerson | EnrolledPerson
Pairs = dict[ListedPerson, EnrolledPerson]


def is_from_list(origin: str | None) -> bool:
    return origin is not None and origin.startswith(ORIGIN_PREFIX)


def pair_up(
    listed: Sequence[ListedPerson], enrolled: Sequence[EnrolledPerson], adopt: bool
) -> Pairs:
    """The surest evidence goes first. Nobody is paired twice, or where two would fit."""
    pairs: Pairs = {}

    def pair_by(
        keys: Callable[[Person], Iterable[Hashable]],
        fits: Callable[[ListedPerson, EnrolledPerson], bool] = lambda *_: True,
    ) -> None:
        taken = set(pairs.values())
        holders: dict[Hashable, list[EnrolledPerson]] = {}
        for subject in enrolled:
            for key in () if subject in taken else keys(subject):
                holders.setdefault(key, []).append(subject)
        fitting = {
            person: {
                one for key in keys(person) for one in holders.get(key, []) if fits(person, one)
            }
            for person in listed
            if person not in pairs
        }
        claims = Counter(subject for subjects in fitting.values() for subject in subjects)
        for person, subjects in fitting.items():
            if len(subjects) == 1 and claims[subject := subjects.pop()] == 1:
                pairs[person] = subject

    def may_be_namesake(person: ListedPerson, subject: EnrolledPerson) -> bool:
        """An id that nobody holds means someone new, unless the user says otherwise."""
        return not person.external_id or (adopt and not subject.external_id)

    def may_be_renamed(person: ListedPerson, subject: EnrolledPerson) -> bool:
        return is_from_list(subject.origin) and not (person.external_id and subject.external_id)

    pair_by(lambda one: [canonical(one.external_id)] if one.external_id else [])
    pair_by(lambda one: [(canonical(one.name), photo) for photo in one.photos])
    pair_by(lambda one: [canonical(one.name)], may_be_namesake)
    pair_by(lambda one: one.photos, may_be_renamed)
    return pairs


def continued_lists(
    origin: str, listed_count: int, pairs: Pairs, enrolled: Sequence[EnrolledPerson]
) -> list[str]:
    """The earlier lists of which this one is the next version, largest first.

    Lists are saved under new names, such as staff-may and staff-june, while staff and contractors
    must stay apart. So a list continues its namesake, and any list most of whose people it has.
    Failing those, it is a part of the list that has half of its own people. An empty list
    continues the only one there is.
    """
    sizes = Counter(one.origin for one in enrolled if one.origin and is_from_list(one.origin))
    shared = Counter(subject.origin for subject in pairs.values())
    by_size = [name for name, _ in sizes.most_common()]
    continued = [name for name in by_size if name == origin or 2 * shared[name] > sizes[name]]
    whole = [name for name in by_size if shared[name] and 2 * shared[name] >= listed_count]
    if not listed_count and len(by_size) == 1:
        return by_size
    return continued or whole[:1] or [origin]
