"""What would make a collection agree with a staff list. Planning changes nothing."""

import hashlib
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from datetime import datetime
from typing import Literal

from app.client.connection import Connection, RefusalError
from app.client.entries import Entry, by_person, reconciled
from app.client.staff_list import StaffList
from app.client.sync_matching import (
    EnrolledFace,
    EnrolledPerson,
    ListedPerson,
    continued_lists,
    is_from_list,
    pair_up,
)
from app.client.terminal import label
from app.gallery.names import canonical


@dataclass(frozen=True)
class Change:
    field: str
    """A field of the subject, or "metadata.KEY"."""
    before: object
    after: object


@dataclass(frozen=True)
class Step:
    """All that is to happen to one person."""

    action: Literal["add", "update", "erase"]
    name: str
    external_id: str | None
    subject_id: str | None = None
    changes: Sequence[Change] = ()
    new_photos: Sequence[Entry] = ()
    old_faces: Sequence[str] = ()
    """Faces of photos that the list no longer has."""
    adopted_faces: Sequence[str] = ()
    """Faces of listed photos that were enrolled in another way, and now become the list's."""
    why: str | None = None

    @property
    def label(self) -> str:
        return label(self.name, self.external_id)


@dataclass(frozen=True)
class Plan:
    origin: str
    steps: Sequence[Step]
    failures: Sequence[Entry]
    """Rows that cannot be followed."""
    listed_count: int
    enrolled_count: int
    """How many people the list has in the collection now."""
    other_lists: Counter[str]
    """How many people of each other list stay as they are."""

    def count(self, action: str) -> int:
        return sum(step.action == action for step in self.steps)

    @property
    def is_drastic(self) -> bool:
        """A list that was cut short or filtered looks like many people leaving at once."""
        erased, before = self.count("erase"), self.enrolled_count
        most = erased > 1 and 2 * erased > before
        return not self.listed_count or most or (erased > 2 and 4 * erased > before)


def read_enrolled(connection: Connection) -> list[EnrolledPerson]:
    faces: dict[str, list[EnrolledFace]] = {}
    for face in connection.items("faces"):
        one = EnrolledFace(face["id"], face["photo_sha256"], face["origin"])
        faces.setdefault(face["subject_id"], []).append(one)
    return [
        EnrolledPerson(
            id=subject["id"],
            name=subject["name"],
            external_id=subject["external_id"],
            origin=subject["origin"],
            metadata=subject["metadata"],
            expires_at=subject["expires_at"] and datetime.fromisoformat(subject["expires_at"]),
            faces=faces.get(subject["id"], []),
        )
        for subject in connection.items("subjects")
    ]


def read_listed(connection: Connection, staff: StaffList) -> list[ListedPerson]:
    people = []
    for rows in by_person(reconciled(staff.entries)).values():
        hashed = [_hashed(connection, row) for row in rows]
        photos = {digest: row for row, digest in hashed if digest}
        people.append(ListedPerson([row for row, _ in hashed], photos))
    return people


def _hashed(connection: Connection, row: Entry) -> tuple[Entry, str | None]:
    """The row with the SHA-256 of its photo, or with the reason why there is none."""
    if row.photo_problem:
        return row, None
    try:
        return row, hashlib.sha256(connection.read(row.path)).hexdigest()
    except RefusalError as error:
        return replace(row, photo_problem=str(error)), None


def make_plan(
    staff: StaffList,
    listed: Sequence[ListedPerson],
    enrolled: Sequence[EnrolledPerson],
    *,
    named: bool,
    adopt: bool,
) -> Plan:
    """If the user has `named` the list, it continues no other."""
    pairs = pair_up(listed, enrolled, adopt)
    lists = [staff.origin] if named else continued_lists(staff.origin, len(listed), pairs, enrolled)
    paired = set(pairs.values())
    unpaired = [subject for subject in enrolled if subject not in paired]
    names_left = {canonical(subject.name) for subject in unpaired}
    steps: list[Step] = []
    failures: list[Entry] = []
    in_doubt: set[str] = set()  # names and photos: whoever has one may not have left
    for person in listed:
        subject = pairs.get(person)
        if problem := _obstacle(person, subject, names_left, adopt):
            failures += [replace(row, person_problem=problem) for row in person.rows]
            in_doubt.update(person.photos, (canonical(row.subject) for row in person.rows))
        elif person.details.has_expired:
            steps += [_erasure(subject, "past their expiry")] if subject else []
        else:
            failures += person.failures
            in_doubt.update(() if subject else (canonical(row.subject) for row in person.failures))
            step = _update(person, subject, staff, lists[0]) if subject else _add(person, lists[0])
            steps += [step] if step else []
    steps += [
        _erasure(subject, "not on the list")
        for subject in unpaired
        if subject.origin in lists and not in_doubt & {canonical(subject.name), *subject.photos}
    ]
    others = (one.origin for one in unpaired if one.origin and one.origin not in lists)
    return Plan(
        origin=lists[0],
        steps=sorted(steps, key=lambda step: step.action),
        failures=failures,
        listed_count=sum(not person.details.person_problem for person in listed),
        enrolled_count=sum(one.origin in lists or one in paired for one in enrolled),
        other_lists=Counter(filter(is_from_list, others)),
    )


def _obstacle(
    person: ListedPerson, subject: EnrolledPerson | None, names_left: set[str], adopt: bool
) -> str | None:
    """Why nothing at all may be done about a person."""
    if person.details.person_problem:
        return person.details.person_problem
    if subject is None:
        ambiguous = not person.external_id and canonical(person.name) in names_left
        return "Several enrolled people have this name. Give the row an id." if ambiguous else None
    if is_from_list(subject.origin) or adopt or subject.photos & set(person.photos):
        return None
    return (
        f"{label(subject.name, subject.external_id)} was not enrolled from a list, and stays "
        "unchanged. If this is the same person, add --adopt."
    )


def _erasure(subject: EnrolledPerson, why: str) -> Step:
    return Step("erase", subject.name, subject.external_id, subject.id, why=why)


def _add(person: ListedPerson, origin: str) -> Step | None:
    photos = [replace(row, origin=origin) for row in person.photos.values()]
    return Step("add", person.name, person.external_id, new_photos=photos) if photos else None


def _update(
    person: ListedPerson, subject: EnrolledPerson, staff: StaffList, origin: str
) -> Step | None:
    changes = [c for c in _comparisons(person, subject, staff, origin) if c.before != c.after]
    held = subject.photos
    new = [replace(row, origin=origin) for sha, row in person.photos.items() if sha not in held]
    listed = [face for face in subject.faces if face.photo_sha256 in person.photos]
    adopted = [face.id for face in listed if not is_from_list(face.origin)]
    old = [face.id for face in subject.faces if is_from_list(face.origin) and face not in listed]
    step = Step("update", subject.name, subject.external_id, subject.id, changes, new, old, adopted)
    if person.failures:
        step = despite_failed_photo(step)
    return step if step.changes or step.new_photos or step.old_faces or adopted else None


def despite_failed_photo(step: Step) -> Step:
    """The old faces stay, and so does the name: the id may have been given to someone new."""
    return replace(step, old_faces=(), changes=[c for c in step.changes if c.field != "name"])


def _comparisons(
    person: ListedPerson, subject: EnrolledPerson, staff: StaffList, origin: str
) -> Iterator[Change]:
    """Only what the list has a column for."""
    yield Change("name", subject.name, person.name)
    if "external_id" in staff.columns:
        yield Change("external_id", subject.external_id, person.external_id)
    if "expires" in staff.columns:
        yield Change("expires_at", subject.expires_at, person.details.expires_at)
    for key in dict.fromkeys(staff.metadata_keys):
        yield Change(f"metadata.{key}", subject.metadata.get(key), person.details.metadata.get(key))
    yield Change("origin", subject.origin, origin)
