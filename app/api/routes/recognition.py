"""The calls that take a photo. They read their own bodies, once the caller has been admitted."""

from typing import Any

from fastapi import APIRouter, Request, Response

from app.api.deps import caller_of, desk_of
from app.api.openapi import photo_body
from app.api.problems import keyed
from app.api.schemas import recognition as shapes
from app.api.uploads import parse
from app.errors import Code
from app.gallery.records import Role
from app.service import enrolment, recognition

router = APIRouter(prefix="/v1", tags=["recognition"])

ANY_PHOTO = (
    Code.TOO_LARGE,
    Code.UNSUPPORTED_IMAGE,
    Code.CORRUPT_IMAGE,
    Code.UPLOAD_TIMEOUT,
    Code.OVERLOADED,
    Code.MODEL_UNAVAILABLE,
)
ONE_FACE = (*ANY_PHOTO, Code.COLLECTION_NOT_FOUND, Code.NO_FACE, Code.MULTIPLE_FACES)
IDEMPOTENCY_KEY = {
    "name": "Idempotency-Key",
    "in": "header",
    "required": False,
    "schema": {"type": "string"},
    "description": "For a day, a retry with the same key gets the first answer and adds no face.",
}


@router.post(
    "/identify",
    response_model=shapes.Identification,
    responses=keyed(*ANY_PHOTO, Code.COLLECTION_NOT_FOUND),
    openapi_extra=photo_body(shapes.IdentifyRequest),
)
async def identify(request: Request) -> Any:
    """Name every face in a photo, or say that it is unknown."""
    desk, caller = desk_of(request), caller_of(request, Role.MATCH)
    async with desk.admit(request) as fields:
        asked = parse(shapes.IdentifyRequest, fields, request.query_params)
        found = await desk.run(recognition.identify, desk.service, caller, **vars(asked))
    faces = [vars(one) | one.face | {"threshold": found.threshold} for one in found.faces]
    return {"model": found.model, "faces": faces}


@router.post(
    "/verify",
    response_model=shapes.Verification,
    responses=keyed(*ONE_FACE, Code.SUBJECT_NOT_FOUND, Code.SUBJECT_HAS_NO_FACES),
    openapi_extra=photo_body(shapes.VerifyRequest),
)
async def verify(request: Request) -> Any:
    """Decide whether a photo shows an enrolled subject, or the person in a second photo."""
    desk, caller = desk_of(request), caller_of(request, Role.MATCH)
    async with desk.admit(request, photos=2) as fields:
        asked = parse(shapes.VerifyRequest, fields, request.query_params)
        found = await desk.run(
            recognition.verify,
            desk.service,
            caller,
            asked.image,
            recognition.SubjectNamed(asked.subject or "")
            if asked.reference is None
            else recognition.ReferencePhoto(asked.reference, asked.reference_face_index),
            collection=asked.collection,
            face_index=asked.face_index,
            false_match_rate=asked.false_match_rate,
        )
    return vars(found) | vars(found.comparisons[0])


@router.post(
    "/enroll",
    status_code=201,
    response_model=shapes.Enrollment,
    responses=keyed(*ONE_FACE, Code.LOW_QUALITY, Code.IDEMPOTENCY_KEY_REUSED),
    openapi_extra=photo_body(shapes.EnrollRequest, IDEMPOTENCY_KEY),
)
async def enroll(request: Request, response: Response) -> Any:
    """Create a subject from a photo, or add a photo to one."""
    desk, caller = desk_of(request), caller_of(request, Role.ENROLL)
    async with desk.admit(request) as fields:
        asked = parse(shapes.EnrollRequest, fields, request.query_params)
        token = request.headers.get("idempotency-key")
        enrolled = await desk.run_enrolment(
            enrolment.enroll, desk.service, caller, **vars(asked), idempotency_key=token
        )
    if enrolled.replayed:
        response.headers["Idempotent-Replayed"] = "true"
    return enrolled


@router.post(
    "/detect",
    response_model=shapes.Detection,
    responses=keyed(*ANY_PHOTO),
    openapi_extra=photo_body(shapes.DetectRequest),
)
async def detect(request: Request) -> Any:
    """Find the faces in a photo, and name none."""
    desk, caller = desk_of(request), caller_of(request, Role.MATCH)
    async with desk.admit(request) as fields:
        asked = parse(shapes.DetectRequest, fields, request.query_params)
        options = asked.model_dump(exclude={"collection"})
        return await desk.run(recognition.detect, desk.service, caller, **options)
