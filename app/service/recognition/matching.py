"""Detect, identify and verify. `recording` says what outlives a call."""

from dataclasses import dataclass
from functools import partial
from typing import Any

from app.errors import Code, ServiceError
from app.gallery.queries import templates
from app.gallery.queries.templates import Reference
from app.gallery.records import DEFAULT_COLLECTION, Role
from app.service.access.callers import Caller
from app.service.context import Service
from app.service.models.switching import active_model
from app.service.people import identity
from app.service.people.identity import SubjectNamed
from app.service.people.subjects import no_face_by_id, reach_face
from app.service.photos.clips import Clip
from app.service.photos.face_choice import people_in, pick_track
from app.service.photos.face_description import FaceDescription, describe_face
from app.service.photos.photo_tasks import (
    AssessFaces,
    DescribeClaimants,
    DescribeFaces,
    FaceFilter,
    FaceTest,
    MakeReference,
)
from app.service.presence.recording import Recorder
from app.service.search import Gallery, Match, open_gallery, rank, score_claim
from app.service.values import clean_source
from core.pipeline.engine import Engine, Enrolment, Probe
from core.scoring.matcher import Candidate, Withheld
from core.scoring.thresholds import verify_threshold


@dataclass(frozen=True)
class Detection:
    model: str
    faces: list[FaceDescription]


@dataclass(frozen=True)
class IdentifiedFace:
    face: FaceDescription
    match: Match | None
    candidates: list[Match]
    near_ties: list[Match]
    withheld: Withheld | None


@dataclass(frozen=True)
class Identification:
    model: str
    threshold: float
    faces: list[IdentifiedFace]


@dataclass(frozen=True)
class EnrolledFace:
    id: str


@dataclass(frozen=True)
class ReferencePhoto:
    data: bytes
    face_index: int | None = None


Claim = SubjectNamed | EnrolledFace | ReferencePhoto
"""Who a photo is said to show."""


@dataclass(frozen=True)
class Comparison:
    face: FaceDescription
    score: float
    match: bool
    withheld: Withheld | None


@dataclass(frozen=True)
class Verification:
    model: str
    threshold: float
    comparisons: list[Comparison]
    subject: str | None
    subject_id: str | None
    external_id: str | None
    reference_face: FaceDescription | None


def detect(
    service: Service,
    caller: Caller,
    image: bytes,
    *,
    max_faces: int | None = None,
    min_confidence: float = 0,
    min_face_size: float = 0,
    keep: FaceTest | None = None,
) -> Detection:
    caller.require(Role.MATCH)
    model = active_model(service)
    engine = service.engines.get(model)
    task = AssessFaces(FaceFilter(max_faces, min_confidence, min_face_size, keep))
    assessments = service.photos.examine(engine, image, task)
    return Detection(model.id, [describe_face(one) for one in assessments])


def identify(
    service: Service,
    caller: Caller,
    image: bytes,
    *,
    collection: str = DEFAULT_COLLECTION,
    source: str | None = None,
    top_k: int = 1,
    max_faces: int | None = None,
    min_confidence: float = 0,
    min_face_size: float = 0,
    keep: FaceTest | None = None,
    false_name_rate: float | None = None,
    false_match_rate: float | None = None,
) -> Identification:
    gallery = open_gallery(service, caller, Role.MATCH, collection)
    threshold = gallery.naming_threshold(false_name_rate, false_match_rate)
    recorder = Recorder(service, caller, "identify", gallery.collection, clean_source(source))
    wanted = FaceFilter(max_faces, min_confidence, min_face_size, keep)
    task = DescribeFaces(wanted, recorder.keeps_crops)
    described = service.photos.examine(gallery.engine, image, task)
    rankings = rank(service, gallery, [probe for probe, _ in described], top_k)
    faces = []
    for (probe, crop), ranked in zip(described, rankings, strict=True):
        passing = [candidate for candidate in ranked if candidate.score >= threshold]
        match = passing[0] if passing else None
        withheld = ranked[0].candidate.withheld(threshold) if ranked else None
        faces.append(
            IdentifiedFace(describe_face(probe), match, ranked[:top_k], passing[1:], withheld)
        )
        recorder.identified(probe, match, crop)
    return Identification(gallery.model_id, threshold, faces)


def verify(
    service: Service,
    caller: Caller,
    image: bytes | Clip,
    claim: Claim,
    *,
    collection: str = DEFAULT_COLLECTION,
    source: str | None = None,
    face_index: int | None = None,
    every_face: bool = False,
    false_match_rate: float | None = None,
) -> Verification:
    """Compares the photo's one dominant or chosen face, or `every_face`, with the claim.

    Of a clip, one person's track is compared, so its many frames give one chance.
    """
    gallery = open_gallery(service, caller, Role.MATCH, collection)
    rate = gallery.rate("false_match_rate", false_match_rate)
    recorder = Recorder(service, caller, "verify", gallery.collection, clean_source(source))
    subject = subject_id = external_id = reference_face = None
    if isinstance(claim, ReferencePhoto):
        make = MakeReference(claim.face_index)
        reference = service.photos.examine(gallery.engine, claim.data, make, "reference")
        threshold, reference_face = verify_threshold(rate), describe_face(reference.probe)
        score_of = partial(_score_pair, service, gallery.engine, reference)
    else:
        claimed = _claimed(service, caller, gallery, claim)
        threshold = verify_threshold(rate, len(claimed))
        subject, subject_id = claimed[0].subject, claimed[0].subject_id
        external_id = claimed[0].external_id
        score_of = partial(score_claim, service, gallery, claimed)

    if isinstance(image, Clip):
        people = people_in(service.photos.follow(gallery.engine, image))
        probes = [people[pick_track(people, face_index, image.field)].probe]
    else:
        task = DescribeClaimants(face_index, every_face)
        probes = service.photos.examine(gallery.engine, image, task)
    comparisons = []
    for probe in probes:
        scored = score_of(probe)
        match, withheld = scored.score >= threshold, scored.withheld(threshold)
        comparisons.append(Comparison(describe_face(probe), scored.score, match, withheld))
        recorder.verified(subject_id, scored.score, match)
    who = (subject, subject_id, external_id, reference_face)
    return Verification(gallery.model_id, threshold, comparisons, *who)


def _score_pair(
    service: Service, engine: Engine, reference: Enrolment, probe: Probe
) -> Candidate[Any]:
    with service.metrics.timed("match"):
        return engine.matcher.identify(probe, [reference.template], [None], 1)[0]


def _claimed(
    service: Service, caller: Caller, gallery: Gallery, claim: SubjectNamed | EnrolledFace
) -> list[Reference]:
    with service.database.read() as connection:
        if isinstance(claim, EnrolledFace):
            face = reach_face(connection, caller, claim.id)
            references = templates.of_faces(connection, gallery.model_id, [face.number])
            if not references or face.collection != gallery.collection.name:
                raise no_face_by_id()
        else:
            subject = identity.find(connection, gallery.collection.id, claim)
            if subject is None:
                raise identity.no_subject()
            references = templates.of_subject(connection, gallery.model_id, subject.number)
    if not references:
        raise ServiceError(Code.SUBJECT_HAS_NO_FACES, "This subject has no face. Enrol a photo.")
    return references
