"""Managing subjects and their faces. What lies outside a key's collections is "not found"."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress
from datetime import datetime
from types import EllipsisType
from typing import Any, Literal

from sqlalchemy import Connection

from app.errors import Code, ServiceError, invalid
from app.gallery.queries import audit, collections, faces, findings, sightings, subjects
from app.gallery.records import DEFAULT_COLLECTION, Page, Role, StoredFace, Subject
from app.service.access.callers import OPERATOR, Caller, enter
from app.service.context import Service
from app.service.people import crops, identity
from app.service.people.identity import SubjectNamed, no_subject
from app.service.people.merging import Keep, united
from app.service.values import (
    check_name,
    clean_expiry,
    clean_external_id,
    clean_metadata,
    clean_origin,
    tidy_name,
)

BATCH = 200


def no_face_by_id() -> ServiceError:
    return ServiceError(Code.FACE_NOT_FOUND, "There is no such face. GET /v1/faces lists them.")


def reach_subject(connection: Connection, caller: Caller, subject_id: str) -> Subject:
    subject = subjects.find(connection, subject_id)
    if subject is None or not caller.reaches(subject.collection):
        raise no_subject()
    return subject


def reach_face(connection: Connection, caller: Caller, face_id: str) -> StoredFace:
    face = faces.find(connection, face_id)
    if face is None or not caller.reaches(face.collection):
        raise no_face_by_id()
    return face


@contextmanager
def erasing(service: Service) -> Iterator[Connection]:
    """A transaction that removes faces. Their vectors leave this process's index as it ends."""
    with service.database.write() as connection:
        yield connection
    # The deletion is done, so a failure here must not be reported as its own; upkeep catches up.
    with suppress(ServiceError), service.database.read() as connection:
        service.refresh_index(connection)


def _locked(connection: Connection, caller: Caller, subject_id: str) -> Subject:
    collections.find(
        connection, reach_subject(connection, caller, subject_id).collection, lock=True
    )
    return reach_subject(connection, caller, subject_id)


def _locked_face(connection: Connection, caller: Caller, face_id: str) -> StoredFace:
    collections.find(connection, reach_face(connection, caller, face_id).collection, lock=True)
    return reach_face(connection, caller, face_id)


def _neighbour(connection: Connection, collection: str, subject_id: str) -> Subject:
    """Returns a subject of `collection`, to which the caller's access is already checked."""
    subject = subjects.find(connection, subject_id)
    if subject is None or subject.collection != collection:
        raise no_subject()
    return subject


def list_subjects(
    service: Service,
    caller: Caller,
    *,
    collection: str = DEFAULT_COLLECTION,
    name: str | None = None,
    external_id: str | None = None,
    origin: str | None = None,
    search: str | None = None,
    order: Literal["oldest", "newest"] = "oldest",
    limit: int = 100,
    cursor: int | None = None,
) -> Page[Subject]:
    """Returns a page of the subjects that pass every filter. Only `search` matches partly."""
    with service.database.read() as connection:
        within = enter(connection, caller, Role.ENROLL, collection)
        if search and "\0" in search:  # in no name, and Postgres would refuse it
            return Page([], None)
        only = None
        if name is not None:
            only = identity.named(connection, within.id, check_name(name, "name"))
        if external_id is not None:
            holder = identity.find(connection, within.id, SubjectNamed(external_id=external_id))
            only = [holder] if holder and (only is None or holder in only) else []
        return subjects.page(
            connection,
            within.id,
            only=only,
            containing=search,
            origin=clean_origin(origin),
            limit=limit,
            cursor=cursor,
            newest_first=order == "newest",
        )


def find_subject(
    service: Service, caller: Caller, name: str, *, collection: str = DEFAULT_COLLECTION
) -> Subject | None:
    """The subject whose name is spelt exactly so, spaces included. An ambiguous name is refused.

    Use it to find a subject to delete. With a looser match, a repeated request could erase a
    second person.
    """
    with service.database.read() as connection:
        within = enter(connection, caller, Role.ENROLL, collection)
        name = check_name(name, "name")
        found = subjects.named(connection, within.id, name)
    return identity.only_one([subject for subject in found if subject.name == name])


def get_subject(service: Service, caller: Caller, subject_id: str) -> Subject:
    caller.require(Role.ENROLL)
    with service.database.read() as connection:
        return reach_subject(connection, caller, subject_id)


def create_subject(
    service: Service,
    caller: Caller,
    name: str,
    *,
    collection: str = DEFAULT_COLLECTION,
    external_id: str | None = None,
    origin: str | None = None,
    metadata: dict[str, Any] | None = None,
    expires_at: datetime | None = None,
) -> Subject:
    """Creates a subject with no face yet."""
    with service.database.write() as connection:
        within = enter(connection, caller, Role.ENROLL, collection, lock=True)
        name, external_id = tidy_name(name, "name"), clean_external_id(external_id)
        identity.require_free(connection, within.id, name, external_id)
        subject = subjects.add(
            connection,
            within.id,
            name,
            clean_metadata(metadata or {}),
            clean_expiry(expires_at),
            external_id=external_id,
            origin=clean_origin(origin),
        )
        audit.add(connection, caller.did("subject.create", collection, subject.id))
    return subject


def update_subject(
    service: Service,
    caller: Caller,
    subject_id: str,
    *,
    name: str | None = None,
    external_id: str | EllipsisType | None = ...,
    origin: str | EllipsisType | None = ...,
    metadata: dict[str, Any] | None = None,
    metadata_changes: dict[str, Any] | None = None,
    expires_at: datetime | EllipsisType | None = ...,
) -> Subject:
    """`metadata` replaces the old; `metadata_changes` sets members, or removes those that are None.

    None clears the external id, the origin or the expiry.
    """
    caller.require(Role.ENROLL)
    with service.database.write() as connection:
        subject = _locked(connection, caller, subject_id)
        values: dict[str, Any] = {}
        if name is not None and name != subject.name:
            values["name"] = tidy_name(name, "name")
        if external_id is not ... and external_id != subject.external_id:
            values["external_id"] = clean_external_id(external_id)
        if values:
            known_as = (
                values.get("name", subject.name),
                values.get("external_id", subject.external_id),
            )
            identity.require_free(connection, subject.collection_id, *known_as, subject.id)
        if origin is not ...:
            values["origin"] = clean_origin(origin)
        if metadata is not None or metadata_changes:
            changes = metadata_changes or {}
            members = (subject.metadata if metadata is None else metadata) | changes
            values["metadata"] = clean_metadata(
                {k: v for k, v in members.items() if v is not None or k not in changes}
            )
        if expires_at is not ...:
            values["expires_at"] = clean_expiry(expires_at)
        audit.add(connection, caller.did("subject.update", subject.collection, subject.id))
        return subjects.change(connection, subject, **values)


def merge_subjects(
    service: Service, caller: Caller, source_id: str, target_id: str, *, keep: Keep | None = None
) -> Subject:
    """Gives the source's faces and values to the target, and erases the source."""
    caller.require(Role.ENROLL)
    with service.database.write() as connection:
        target = _locked(connection, caller, target_id)
        source = _neighbour(connection, target.collection, source_id)
        if source.id == target.id:
            raise invalid("from", "name another subject than the one that is to remain.")
        values = united(target, source, keep)
        faces.move(connection, source, target)
        findings.pass_on_dismissals(connection, source.number, target.number)
        sightings.pass_on(connection, source.number, target.number)
        subjects.remove(connection, source)
        audit.add(connection, caller.did("subject.merge", source.collection, source.id, target.id))
        return subjects.change(connection, target, **values)


def delete_subject(service: Service, caller: Caller, subject_id: str) -> Subject:
    """Erases the subject with all its faces, and returns it as it was."""
    caller.require(Role.ENROLL)
    with erasing(service) as connection:
        subject = _locked(connection, caller, subject_id)
        _erase(connection, caller, subject, "subject.delete")
    return subject


def delete_all_subjects(service: Service, caller: Caller, collection: str) -> int:
    """Empties a collection in one transaction, and returns the number of subjects erased."""
    erased = 0
    with erasing(service) as connection:
        within = enter(connection, caller, Role.ENROLL, collection, lock=True)
        while batch := subjects.page(connection, within.id, limit=BATCH).items:
            for subject in batch:
                _erase(connection, caller, subject, "subject.delete")
            erased += len(batch)
    return erased


def erase_expired(service: Service) -> None:
    with service.database.read() as connection:
        due = {subject.collection for subject in subjects.expired(connection, BATCH)}
    for collection in due:
        with erasing(service) as connection:
            collections.find(connection, collection, lock=True)
            for subject in subjects.expired(connection, BATCH):
                if subject.collection == collection:
                    _erase(connection, OPERATOR, subject, "subject.expire")


def _erase(connection: Connection, caller: Caller, subject: Subject, action: str) -> None:
    faces.remove_with_subject(connection, subject)
    audit.add(connection, caller.did(action, subject.collection, subject.id))


def list_faces(
    service: Service,
    caller: Caller,
    *,
    collection: str = DEFAULT_COLLECTION,
    subject_id: str | None = None,
    origin: str | None = None,
    limit: int = 100,
    cursor: int | None = None,
    offset: int = 0,
) -> Page[StoredFace]:
    """One subject's faces if `subject_id` is given, else the collection's. Oldest first."""
    caller.require(Role.ENROLL)
    with service.database.read() as connection:
        subject = None if subject_id is None else reach_subject(connection, caller, subject_id)
        within = enter(
            connection, caller, Role.ENROLL, subject.collection if subject else collection
        )
        return faces.page(
            connection,
            within.id,
            subject,
            origin=clean_origin(origin),
            limit=limit,
            cursor=cursor,
            offset=offset,
        )


def get_face(service: Service, caller: Caller, face_id: str) -> StoredFace:
    caller.require(Role.ENROLL)
    with service.database.read() as connection:
        return reach_face(connection, caller, face_id)


def get_crop(service: Service, caller: Caller, face_id: str) -> bytes:
    """The stored JPEG of a face."""
    crop = crops.of_faces(service, caller, [get_face(service, caller, face_id)]).get(face_id)
    if crop is None:
        raise ServiceError(
            Code.CROP_NOT_FOUND,
            "This face has no picture: its collection was set to keep no crops.",
        )
    return crop


def update_face(
    service: Service,
    caller: Caller,
    face_id: str,
    *,
    subject_id: str | None = None,
    origin: str | EllipsisType | None = ...,
) -> StoredFace:
    """Moves a face to another subject of its collection, or sets its origin."""
    caller.require(Role.ENROLL)
    with service.database.write() as connection:
        face = _locked_face(connection, caller, face_id)
        if subject_id not in (None, face.subject_id):
            source = _neighbour(connection, face.collection, face.subject_id)
            target = _neighbour(connection, face.collection, subject_id or "")
            faces.move(connection, source, target, only=face)
            moves = {"face.move_from": source, "face.move_to": target}
            for action, subject in moves.items():
                audit.add(connection, caller.did(action, face.collection, subject.id, face.id))
        if origin is not ...:
            faces.set_origin(connection, face.number, clean_origin(origin))
            event = caller.did("face.update", face.collection, face.subject_id, face.id)
            audit.add(connection, event)
        return reach_face(connection, caller, face_id)


def delete_face(
    service: Service, caller: Caller, face_id: str, *, with_empty_subject: bool = False
) -> StoredFace:
    """Erases one face. Its subject stays, even with none left, unless `with_empty_subject`."""
    caller.require(Role.ENROLL)
    with erasing(service) as connection:
        face = _locked_face(connection, caller, face_id)
        subject = reach_subject(connection, caller, face.subject_id)
        faces.remove(connection, face.number)
        audit.add(connection, caller.did("face.delete", face.collection, face.subject_id, face.id))
        if with_empty_subject and subject.face_count == 1:
            _erase(connection, caller, subject, "subject.delete")
    return face
