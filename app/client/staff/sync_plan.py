"""Plans the changes that make a collection agree with a staff list, without making them.

A list changes and erases only the subjects that it owns. It can take over another subject only
through `_Planner.may_change`.
"""

import hashlib
from collections import Counter
from collections.abc import Hashable, Iterator, Sequence
from dataclasses import dataclass, replace
from datetime import datetime
from typing import Literal

from app.client.connection import Connection, RefusalError
from app.client.staff.entries import Entry, by_person, reconciled
from app.client.staff.list_names import is_from_list, list_name
from app.client.staff.staff_list import StaffList
from app.client.staff.sync_matching import (
    EnrolledFace,
    EnrolledPerson,
    ListedPerson,
    Pairs,
    agree,
    all_pairs,
    both,
    by_key,
    continued_list,
    ids,
    ids_differ,
    names,
    photos,
    sure_pairs,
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
    """All the changes planned for one person."""

    action: Literal["add", "update", "erase"]
    name: str
    external_id: str | None
    subject_id: str | None = None
    changes: Sequence[Change] = ()
    new_photos: Sequence[Entry] = ()
    old_faces: Sequence[str] = ()
    """The ids of faces whose photos are no longer on the list."""
    adopted_faces: Sequence[str] = ()
    """The ids of listed photos' faces that were enrolled otherwise, and that the list adopts."""
    why: str | None = None
    needs_face_check: bool = False
    """True if only an id or a name matches. Nothing changes until a new photo is accepted."""

    @property
    def label(self) -> str:
        return label(self.name, self.external_id)


@dataclass(frozen=True)
class Plan:
    origin: str
    file_origin: str
    """The file's own origin. It differs from `origin` if the file continues another list."""
    steps: Sequence[Step]
    failures: Sequence[Entry]
    """The rows that cannot be applied."""
    notes: Sequence[str]
    """Messages about subjects who stay unchanged, though the user may expect a change."""
    listed_count: int
    enrolled_count: int
    """How many subjects in the collection the list owns before the changes."""
    other_lists: Counter[str]
    """For each other list, how many of its subjects stay unchanged."""

    def count(self, action: str) -> int:
        return sum(step.action == action for step in self.steps)

    @property
    def is_drastic(self) -> bool:
        """Whether the list is empty or erases so many that it may be truncated or filtered."""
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
        readable = {digest: row for row, digest in hashed if digest}
        people.append(ListedPerson([row for row, _ in hashed], readable))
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
    """Plans a sync. A list that the user has `named` is never taken to continue another."""
    sure = sure_pairs(listed, enrolled)
    origin = staff.origin if named else continued_list(staff.origin, listed, sure, enrolled)
    pairs = all_pairs(sure, listed, enrolled, origin, adopt)
    planner = _Planner(staff, origin, adopt, pairs, enrolled)
    for person in listed:
        planner.follow(person)
    planner.erase_leavers()
    changed = {step.subject_id for step in planner.steps}
    others = (one.origin or "" for one in enrolled if one.id not in changed)
    return Plan(
        origin=origin,
        file_origin=staff.origin,
        steps=sorted(planner.steps, key=lambda step: step.action),
        failures=planner.failures,
        notes=planner.notes,
        listed_count=sum(not person.details.person_problem for person in listed),
        enrolled_count=sum(subject.origin == origin for subject in enrolled),
        other_lists=Counter(one for one in others if is_from_list(one) and one != origin),
    )


class _Planner:
    def __init__(
        self,
        staff: StaffList,
        origin: str,
        adopt: bool,
        pairs: Pairs,
        enrolled: Sequence[EnrolledPerson],
    ) -> None:
        self.staff, self.origin, self.adopt, self.pairs = staff, origin, adopt, pairs
        paired = set(pairs.values())
        unpaired = [subject for subject in enrolled if subject not in paired]
        self.leavers = {one: "not on the list" for one in unpaired if self.owns(one)} | {
            subject: "past their expiry"
            for person, subject in pairs.items()
            if person.details.has_expired and self.owns(subject)
        }
        self.renumbered = {
            one for person, one in pairs.items() if self.owns(one) and ids_differ(person, one)
        }
        self.unpaired_by_name = by_key(names, unpaired)
        self.staying_by_id = by_key(ids, (one for one in enrolled if one not in self.leavers))
        self.in_doubt: set[Hashable] = set()
        """Ids, names, photos and pairs of them. A leaver who matches any is not erased."""
        self.steps: list[Step] = []
        self.failures: list[Entry] = []
        self.notes: list[str] = []

    def owns(self, subject: EnrolledPerson) -> bool:
        return subject.origin == self.origin

    def may_change(self, person: ListedPerson, subject: EnrolledPerson) -> bool:
        """Whether this list may change the subject.

        Subjects stored by release 0.1 have no origin, so only a shared photo shows that a list
        enrolled them. Without `adopt`, their expiry is never brought forward.
        """
        if self.owns(subject) or self.adopt:
            return True
        new, old = person.details.expires_at, subject.expires_at
        expires_sooner = new is not None and (old is None or new < old)
        return subject.origin is None and agree(photos, person, subject) and not expires_sooner

    def is_certain(self, person: ListedPerson, subject: EnrolledPerson) -> bool:
        """Whether the row is certainly this subject's, without any comparison of faces."""
        as_before = agree(names, person, subject) and not ids_differ(person, subject)
        return agree(photos, person, subject) or (self.owns(subject) and as_before)

    def follow(self, person: ListedPerson) -> None:
        subject = self.pairs.get(person)
        if person.details.has_expired:
            if subject:
                self._check_expired(person, subject)
            return
        self.in_doubt.update(both(names, ids)(person), both(names, photos)(person))
        if person.details.person_problem:
            self._refuse(person, person.details.person_problem)
        elif subject and is_from_list(subject.origin) and not self.may_change(person, subject):
            self.in_doubt.update(names(person), ids(person))
            self.notes.append(
                f"{_label(subject)} belongs to the list {list_name(subject.origin)!r}, and stays "
                "unchanged. To move them to this one, add --adopt."
            )
        elif problem := self._obstacle(person, subject):
            self._refuse(person, problem)
        else:
            self.failures += person.failures
            self.in_doubt.update(() if subject or not person.failures else names(person))
            step = self._update(person, subject) if subject else self._add(person)
            self.steps += [step] if step else []

    def erase_leavers(self) -> None:
        keys = (ids, names, photos, both(names, ids), both(names, photos))
        for subject, why in self.leavers.items():
            if self.in_doubt.isdisjoint(key for kind in keys for key in kind(subject)):
                self.steps.append(
                    Step("erase", subject.name, subject.external_id, subject.id, why=why)
                )
            else:
                self.notes.append(f"{_label(subject)} stays, since a doubtful row may be theirs.")

    def _check_expired(self, person: ListedPerson, subject: EnrolledPerson) -> None:
        if self.owns(subject) and not self.is_certain(person, subject):
            self._refuse(
                person,
                f"This row has expired, but may not be {_label(subject)}. "
                "Correct it, or erase them with `kedface people delete`.",
            )
        elif not self.owns(subject) and agree(photos, person, subject):
            self.notes.append(
                f"{_label(subject)} has expired here, but did not come from this list, and stays."
            )

    def _refuse(self, person: ListedPerson, problem: str) -> None:
        self.failures += [replace(row, person_problem=problem) for row in person.rows]
        self.in_doubt.update(ids(person), photos(person))
        self.in_doubt.update(canonical(row.subject) for row in person.rows)

    def _obstacle(self, person: ListedPerson, subject: EnrolledPerson | None) -> str | None:
        """Returns the reason why an unexpired row cannot be applied at all, if there is one."""
        for holder in self.staying_by_id.get(canonical(person.external_id or ""), []):
            is_freed = subject is None and holder in self.renumbered  # updates go before additions
            if holder is not subject and not is_freed:
                return (
                    f"This id belongs to {self._described(holder)}. Correct the row, or change "
                    "their id with `kedface people set-id`."
                )
        namesakes = self.unpaired_by_name.get(canonical(person.name), [])
        if subject is None:
            if namesakes and not person.external_id:
                return f"The name is taken by {self._described(namesakes[0])}. Give the row an id."
            return None
        own = next(filter(self.owns, namesakes), None)
        if own and not agree(names, person, subject):
            return f"Is this {_label(subject)} or {_label(own)}? Correct the row."
        unowned = (
            f"{_label(subject)} was not enrolled from a list, and stays unchanged. "
            "If this is the same person, add --adopt."
        )
        return None if self.may_change(person, subject) else unowned

    def _described(self, subject: EnrolledPerson) -> str:
        elsewhere = is_from_list(subject.origin) and not self.owns(subject)
        return _label(subject) + f" of the list {list_name(subject.origin)!r}" * elsewhere

    def _add(self, person: ListedPerson) -> Step | None:
        new = [replace(row, origin=self.origin) for row in person.photos.values()]
        return Step("add", person.name, person.external_id, new_photos=new) if new else None

    def _update(self, person: ListedPerson, subject: EnrolledPerson) -> Step | None:
        compared = _comparisons(person, subject, self.staff, self.origin)
        new = [row for digest, row in person.photos.items() if digest not in subject.photos]
        listed = [face for face in subject.faces if face.photo_sha256 in person.photos]
        unlisted = [face for face in subject.faces if face not in listed]
        step = Step(
            "update",
            subject.name,
            subject.external_id,
            subject.id,
            changes=[change for change in compared if change.before != change.after],
            new_photos=[replace(row, origin=self.origin) for row in new],
            old_faces=[face.id for face in unlisted if is_from_list(face.origin)],
            adopted_faces=[face.id for face in listed if not is_from_list(face.origin)],
            needs_face_check=not self.is_certain(person, subject),
        )
        if step.needs_face_check and not new:
            return None
        if person.failures:
            step = despite_failed_photo(step)
        return step if step.changes or new or step.old_faces or step.adopted_faces else None


def _label(subject: EnrolledPerson) -> str:
    return label(subject.name, subject.external_id)


def despite_failed_photo(step: Step) -> Step:
    """Returns the part of a step that is safe when one of the person's photos has failed.

    The old faces and the name are kept, because the id may have been given to someone new.
    """
    return replace(step, old_faces=(), changes=[c for c in step.changes if c.field != "name"])


def _comparisons(
    person: ListedPerson, subject: EnrolledPerson, staff: StaffList, origin: str
) -> Iterator[Change]:
    """Yields the old and new value of the origin, and of each field that the list has."""
    yield Change("name", subject.name, person.name)
    if "external_id" in staff.columns:
        yield Change("external_id", subject.external_id, person.external_id)
    if "expires" in staff.columns:
        yield Change("expires_at", subject.expires_at, person.details.expires_at)
    for key in dict.fromkeys(staff.metadata_keys):
        yield Change(f"metadata.{key}", subject.metadata.get(key), person.details.metadata.get(key))
    yield Change("origin", subject.origin, origin)
