"""The calls that look at a photo and store nothing: recognize, detect and the two verifies."""

from collections.abc import Sequence
from typing import TypeVar

from fastapi import Request

from app.api.deps import caller_of, desk_of
from app.compreface import asks
from app.compreface.answers import Answers, Json
from app.compreface.errors import ComprefaceError, Fault
from app.compreface.routing import Tenant, new_router, tenant_of
from app.compreface.scales import least_confidence, similarity
from app.gallery.records import Role
from app.service import recognition

T = TypeVar("T")

MOST_PREDICTIONS = 100

router = new_router()


@router.post("/recognition/recognize")
async def recognize(request: Request) -> Json:
    """Lists only the subjects that pass, because some clients take the first one unchecked."""
    desk, tenant = desk_of(request), tenant_of(request, Role.MATCH)
    async with desk.admit(request) as fields:
        asked = asks.parse(asks.Recognition, fields, request)
        answers = Answers(asked)
        found = await desk.run(
            recognition.identify,
            tenant.service,
            tenant.caller,
            asked.file,
            collection=tenant.collection,
            top_k=min(asked.prediction_count, MOST_PREDICTIONS),
            max_faces=asked.limit or None,
            min_confidence=least_confidence(asked.det_prob_threshold),
        )
    result = []
    for one in _some(found.faces):
        subjects = [
            {"subject": match.subject, "similarity": similarity(match.score, found.threshold)}
            for match in one.candidates
            if match.score >= found.threshold
        ]
        result.append(answers.face(one.face) | {"subjects": subjects})
    return {"result": result} | answers.versions(found.model)


@router.post("/detection/detect")
async def detect(request: Request) -> Json:
    desk, caller = desk_of(request), caller_of(request, Role.MATCH)
    async with desk.admit(request) as fields:
        asked = asks.parse(asks.OnePhoto, fields, request)
        answers = Answers(asked)
        found = await desk.run(
            recognition.detect,
            desk.service,
            caller,
            asked.file,
            max_faces=asked.limit or None,
            min_confidence=least_confidence(asked.det_prob_threshold),
        )
    result = [answers.face(face) for face in _some(found.faces)]
    return {"result": result} | answers.versions(found.model)


@router.post("/recognition/faces/{image_id}/verify")
async def verify_against_example(request: Request, image_id: str) -> Json:
    desk, tenant = desk_of(request), tenant_of(request, Role.MATCH)
    async with desk.admit(request) as fields:
        asked = asks.parse(asks.OnePhoto, fields, request)
        answers = Answers(asked)
        found = await desk.run(_compare, tenant, asked.file, recognition.EnrolledFace(image_id))
    result = [face | {"subject": found.subject} for face in _compared_faces(found, answers)]
    return {"result": result} | answers.versions(found.model)


@router.post("/verification/verify")
async def verify_two_photos(request: Request) -> Json:
    desk, tenant = desk_of(request), tenant_of(request, Role.MATCH)
    async with desk.admit(request, photos=2) as fields:
        asked = asks.parse(asks.TwoPhotos, fields, request)
        answers = Answers(asked)
        source = recognition.ReferencePhoto(asked.source_image)
        found = await desk.run(_compare, tenant, asked.target_image, source)
    assert found.reference_face is not None
    result = {
        "source_image_face": answers.face(found.reference_face),
        "face_matches": _compared_faces(found, answers),
    }
    return {"result": [result | answers.versions(found.model)]}


def _compare(tenant: Tenant, photo: bytes, claim: recognition.Claim) -> recognition.Verification:
    return recognition.verify(
        tenant.service, tenant.caller, photo, claim, collection=tenant.collection, every_face=True
    )


def _compared_faces(found: recognition.Verification, answers: Answers) -> list[Json]:
    least = least_confidence(answers.options.det_prob_threshold)
    sure = [one for one in found.comparisons if one.face["confidence"] >= least]
    return [
        answers.face(one.face) | {"similarity": similarity(one.score, found.threshold)}
        for one in _some(sure[: answers.options.limit or None])
    ]


def _some(faces: Sequence[T]) -> Sequence[T]:
    if not faces:
        raise ComprefaceError(Fault.NO_FACE, "No face was found in the photo.")
    return faces
