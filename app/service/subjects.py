"""Managing subjects and their faces. What lies outside a key's collections is "not found"."""

import unicodedata
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from datetime import datetime
from types import EllipsisType
from typing import Any

from sqlalchemy import Connection

from app.errors import Code, ServiceError
from app.gallery import audit, collections, faces, subjects
from app.gallery.records import DEFAULT_COLLECTION, Page, Role, StoredFace, Subject
from app.service.access import OPERATOR, Caller, enter
from app.service.context import Service
from app.service.values import clean_expiry, clean_metadata, clean_name

BATCH = 200


def no_subject() -> ServiceError:
    return ServiceError(
        Code.SUBJECT_NOT_FOUND, "There is no such subject here. GET /v1/subjects lists them."
    )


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
    """A transaction that removes faces. Their keys leave this process's index as it ends."""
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


def _require_free(connection: Connection, collection_id: int, name: str) -> None:
    if subjects.find_by_name(connection, collection_id, name):
        raise ServiceError(
            Code.SUBJECT_EXISTS, "Another subject in this collection has that name. Choose another."
        )


def list_subjects(
    service: Service,
    caller: Caller,
    *,
    collection: str = DEFAULT_COLLECTION,
    name: str | None = None,
    search: str | None = None,
    newest_first: bool = False,
    limit: int = 100,
    cursor: int | None = None,
) -> Page[Subject]:
    """`name` is a whole name; `search` is any part of one, in any letter case."""
    if name is not None:
        found = find_subject(service, caller, name, collection=collection)
        return Page([found] if found else [], None)
    if search and "\0" in search:
        search = "\n"  # in no name either, and Postgres accepts it
    with service.database.read() as connection:
        return subjects.page(
            connection,
            enter(connection, caller, Role.ENROLL, collection).id,
            containing=search and unicodedata.normalize("NFC", search),
            limit=limit,
            cursor=cursor,
            newest_first=newest_first,
        )


def find_subject(
    service: Service,
    caller: Caller,
    name: str,
    *,
    collection: str = DEFAULT_COLLECTION,
    any_case: bool = False,
) -> Subject | None:
    with service.database.read() as connection:
        within = enter(connection, caller, Role.ENROLL, collection)
        name = clean_name(name, "name")
        return subjects.find_by_name(connection, within.id, name, any_case=any_case)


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
    metadata: dict[str, Any] | None = None,
    expires_at: datetime | None = None,
) -> Subject:
    """A subject with no face yet."""
    with service.database.write() as connection:
        within = enter(connection, caller, Role.ENROLL, collection, lock=True)
        name = clean_name(name, "name")
        _require_free(connection, within.id, name)
        subject = subjects.add(
            connection, within.id, name, clean_metadata(metadata or {}), clean_expiry(expires_at)
        )
        audit.add(connection, caller.did("subject.create", collection, subject.id))
    return subject


def update_subject(
    service: Service,
    caller: Caller,
    subject_id: str,
    *,
    name: str | None = None,
    metadata: dict[str, Any] | None = None,
    expires_at: datetime | EllipsisType | None = ...,
) -> Subject:
    """`metadata` replaces the old. `expires_at=None` lifts the expiry."""
    caller.require(Role.ENROLL)
    with service.database.write() as connection:
        subject = _locked(connection, caller, subject_id)
        values: dict[str, Any] = {}
        if name is not None and (name := clean_name(name, "name")) != subject.name:
            _require_free(connection, subject.collection_id, name)
            values["name"] = name
        if metadata is not None:
            values["metadata"] = clean_metadata(metadata)
        if expires_at is not ...:
            values["expires_at"] = clean_expiry(expires_at)
        audit.add(connection, caller.did("subject.update", subject.collection, subject.id))
        return subjects.change(connection, subject, **values)


def merge_subjects(service: Service, caller: Caller, subject_id: str, into_id: str) -> Subject:
    """Gives all of one subject's faces to another in its collection, and erases the first."""
    caller.require(Role.ENROLL)
    with service.database.write() as connection:
        giver = _locked(connection, caller, subject_id)
        taker = reach_subject(connection, caller, into_id)
        if taker.collection_id != giver.collection_id:
            raise no_subject()
        if taker.id != giver.id:
            faces.hand_over(connection, giver, taker)
            subjects.remove(connection, giver)
            audit.add(connection, caller.did("subject.merge", giver.collection, giver.id, taker.id))
        return reach_subject(connection, caller, into_id)


def delete_subject(service: Service, caller: Caller, subject_id: str) -> Subject:
    """Erases the subject with all its faces, and gives it as it was."""
    caller.require(Role.ENROLL)
    with erasing(service) as connection:
        subject = _locked(connection, caller, subject_id)
        _erase(connection, caller, subject, "subject.delete")
    return subject


def delete_all_subjects(service: Service, caller: Caller, collection: str) -> int:
    """Empties a collection in one transaction, and gives the number of subjects erased."""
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
        return faces.page(connection, within.id, subject, limit=limit, cursor=cursor, offset=offset)


def get_face(service: Service, caller: Caller, face_id: str) -> StoredFace:
    caller.require(Role.ENROLL)
    with service.database.read() as connection:
        return reach_face(connection, caller, face_id)


def get_crop(service: Service, caller: Caller, face_id: str) -> bytes:
    """The stored JPEG of a face."""
    caller.require(Role.ENROLL)
    with service.database.read() as connection:
        face = reach_face(connection, caller, face_id)
        crop = faces.crop(connection, face.number)
    if crop is None:
        raise ServiceError(
            Code.CROP_NOT_FOUND,
            "This face has no picture: its collection was set to keep no crops.",
        )
    service.trail.note(caller.did("face.view", face.collection, face.subject_id, face.id))
    return crop


def delete_face(service: Service, caller: Caller, face_id: str) -> StoredFace:
    """Erases one face. Its subject stays, even with none left."""
    caller.require(Role.ENROLL)
    with erasing(service) as connection:
        collections.find(connection, reach_face(connection, caller, face_id).collection, lock=True)
        face = reach_face(connection, caller, face_id)
        faces.remove(connection, face.number)
        audit.add(connection, caller.did("face.delete", face.collection, face.subject_id, face.id))
    return face
