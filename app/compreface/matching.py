"""The calls that look at a photo and store nothing: recognize, detect and the two verifies."""

from collections.abc import Sequence
from typing import TypeVar

from app.compreface.answers import Answers, Json
from app.compreface.errors import ComprefaceError, Fault
from app.compreface.requests import OnePhotoBody, RecognitionBody, TwoPhotosBody
from app.compreface.routing import Matcher, Tenant, new_router
from app.compreface.scales import least_confidence, similarity
from app.http.deps import MatchKey, ThePools, TheService
from app.service import recognition
from app.service.face_description import FaceDescription

T = TypeVar("T")

MOST_PREDICTIONS = 100

router = new_router()


@router.post("/recognition/recognize")
async def recognize(pools: ThePools, tenant: Matcher, asked: RecognitionBody) -> Json:
    """Lists only the subjects that pass, because some clients take the first one unchecked."""
    answers = Answers(asked)
    found = await pools.matching.run(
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
async def detect(
    pools: ThePools, service: TheService, caller: MatchKey, asked: OnePhotoBody
) -> Json:
    answers = Answers(asked)
    found = await pools.matching.run(
        recognition.detect,
        service,
        caller,
        asked.file,
        max_faces=asked.limit or None,
        min_confidence=least_confidence(asked.det_prob_threshold),
    )
    result = [answers.face(face) for face in _some(found.faces)]
    return {"result": result} | answers.versions(found.model)


@router.post("/recognition/faces/{image_id}/verify")
async def verify_against_example(
    pools: ThePools, tenant: Matcher, asked: OnePhotoBody, image_id: str
) -> Json:
    answers = Answers(asked)
    found = await pools.matching.run(
        _compare, tenant, asked.file, recognition.EnrolledFace(image_id)
    )
    result = [face | {"subject": found.subject} for face in _compared_faces(found, answers)]
    return {"result": result} | answers.versions(found.model)


@router.post("/verification/verify")
async def verify_two_photos(pools: ThePools, tenant: Matcher, asked: TwoPhotosBody) -> Json:
    answers = Answers(asked)
    source = recognition.ReferencePhoto(asked.source_image)
    found = await pools.matching.run(_compare, tenant, asked.target_image, source)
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
    sure = [
        one
        for one in found.comparisons
        if FaceDescription.model_validate(one.face).confidence >= least
    ]
    return [
        answers.face(one.face) | {"similarity": similarity(one.score, found.threshold)}
        for one in _some(sure[: answers.options.limit or None])
    ]


def _some(faces: Sequence[T]) -> Sequence[T]:
    if not faces:
        raise ComprefaceError(Fault.NO_FACE, "No face was found in the photo.")
    return faces
