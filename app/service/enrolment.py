"""Enrolment: one transaction stores the subject, the face, its template and the audit entry."""

import hashlib
import json
from dataclasses import dataclass, replace
from datetime import datetime
from typing import Any

from sqlalchemy import Connection

from app.errors import Code, ServiceError
from app.gallery import audit, faces, models, subjects, templates
from app.gallery.records import DEFAULT_COLLECTION, Collection, Role, StoredFace
from app.service.access import Caller, enter
from app.service.context import Service
from app.service.photos import face_details, pick_face
from app.service.search import Gallery, Match, open_gallery, rank
from app.service.values import clean_expiry, clean_metadata, clean_name
from core.engine import Enrolment


@dataclass(frozen=True)
class Enrolled:
    subject: str
    subject_id: str
    face_id: str
    face: dict[str, Any]
    duplicate: bool = False
    """The subject already had this photo, and `skip_duplicate` was set."""
    replayed: bool = False
    """An earlier request with the same idempotency key stored this face."""
    also_matches: tuple[Match, ...] = ()
    """Other subjects that identify would have given this face."""


@dataclass(frozen=True)
class _Order:
    name: str
    metadata: dict[str, Any] | None
    expires_at: datetime | None
    photo_digest: str
    skip_duplicate: bool
    token: str | None
    fingerprint: str


def enroll(
    service: Service,
    caller: Caller,
    image: bytes,
    subject: str,
    *,
    collection: str = DEFAULT_COLLECTION,
    metadata: dict[str, Any] | None = None,
    expires_at: datetime | None = None,
    face_index: int | None = None,
    skip_duplicate: bool = False,
    idempotency_key: str | None = None,
) -> Enrolled:
    """Creates the subject or adds a photo to it. Members of `metadata` are added to its own."""
    gallery = open_gallery(service, caller, Role.ENROLL, collection)
    name = clean_name(subject)
    metadata = metadata and clean_metadata(metadata)
    photo_digest = hashlib.sha256(image).hexdigest()
    order = _Order(
        name,
        metadata,
        clean_expiry(expires_at),
        photo_digest,
        skip_duplicate,
        token=_digest(caller.key_id, idempotency_key) if idempotency_key else None,
        fingerprint=_digest(collection, name, photo_digest, face_index, metadata, expires_at),
    )
    if skip_duplicate and (known := _unchanged(service, gallery.collection, order)):
        return known
    while True:
        enrolment = _enrolment(service, gallery, image, face_index)
        [ranked] = rank(service, gallery, [enrolment.probe])
        with service.metrics.timed("store"), service.database.write() as connection:
            locked = enter(connection, caller, Role.ENROLL, collection, lock=True)
            active = models.find(connection, "active")
            if active and active.id == gallery.model_id:
                stored = _replay(connection, order) or _store(
                    connection, caller, locked, active.id, order, enrolment
                )
                break
        gallery = open_gallery(service, caller, Role.ENROLL, collection)  # the model was switched
    threshold = gallery.naming_threshold()
    others = (m for m in ranked if m.score >= threshold and m.subject_id != stored.subject_id)
    return replace(stored, also_matches=tuple(others))


def _digest(*values: object) -> str:
    return hashlib.sha256(json.dumps(values, sort_keys=True, default=str).encode()).hexdigest()


def _answer(face: StoredFace, **flags: Any) -> Enrolled:
    return Enrolled(face.subject, face.subject_id, face.id, face.details, **flags)


def _unchanged(service: Service, collection: Collection, order: _Order) -> Enrolled | None:
    """Spares a rerun of a bulk enrolment the networks and the write."""
    with service.database.read() as connection:
        subject = subjects.find_by_name(connection, collection.id, order.name)
        if subject is None or order.token or _changes(subject.metadata, subject.expires_at, order):
            return None
        face = faces.find_by_photo(connection, subject, order.photo_digest)
    return _answer(face, duplicate=True) if face else None


def _changes(metadata: dict[str, Any], expiry: datetime | None, order: _Order) -> dict[str, Any]:
    changes: dict[str, Any] = {}
    if order.metadata and metadata | order.metadata != metadata:
        changes["metadata"] = clean_metadata(metadata | order.metadata)
    if order.expires_at and order.expires_at != expiry:
        changes["expires_at"] = order.expires_at
    return changes


def _enrolment(service: Service, gallery: Gallery, image: bytes, index: int | None) -> Enrolment:
    engine = gallery.engine
    enrolment = service.photos.examine(
        engine, image, lambda photo, found: engine.enrol(photo, pick_face(found, index))
    )
    if problem := enrolment.probe.quality.problem:
        raise ServiceError(Code.LOW_QUALITY, f"image: {problem}", field="image")
    return enrolment


def _replay(connection: Connection, order: _Order) -> Enrolled | None:
    receipt = faces.find_receipt(connection, order.token) if order.token else None
    if receipt is None:
        return None
    fingerprint, face = receipt
    if fingerprint != order.fingerprint:
        raise ServiceError(
            Code.IDEMPOTENCY_KEY_REUSED,
            "This Idempotency-Key came with a different request before. Use a new one for each.",
        )
    return _answer(face, replayed=True) if face else None


def _store(
    connection: Connection,
    caller: Caller,
    collection: Collection,
    model_id: str,
    order: _Order,
    enrolment: Enrolment,
) -> Enrolled:
    subject = subjects.find_by_name(connection, collection.id, order.name)
    if subject is None:
        metadata = order.metadata or {}
        subject = subjects.add(connection, collection.id, order.name, metadata, order.expires_at)
    elif changes := _changes(subject.metadata, subject.expires_at, order):
        subject = subjects.change(connection, subject, **changes)
        audit.add(connection, caller.did("subject.update", collection.name, subject.id))
    if order.skip_duplicate and (
        same := faces.find_by_photo(connection, subject, order.photo_digest)
    ):
        return _answer(same, duplicate=True)
    details = face_details(enrolment.probe)
    crop = enrolment.crop if collection.keep_crops else None
    number, face_id = faces.add(
        connection, subject, photo_digest=order.photo_digest, details=details, crop=crop
    )
    key = templates.key_bytes(enrolment.search_vector)
    templates.add(connection, collection.id, number, model_id, key, enrolment.template)
    if order.token:
        faces.put_receipt(connection, order.token, order.fingerprint, number)
    audit.add(connection, caller.did("enroll", collection.name, subject.id, face_id))
    return Enrolled(subject.name, subject.id, face_id, details)
