"""Errors in CompreFace's shape. Its clients act on the number in `code`."""

from enum import Enum

from fastapi.responses import JSONResponse

from app.errors import Code, ServiceError
from app.http.problems import STATUS


class Fault(Enum):
    """An HTTP status and CompreFace's code."""

    NO_ROUTE = (404, 0)
    UNKNOWN_KEY = (404, 10)
    NO_KEY = (400, 20)
    BAD_FILE = (400, 21)
    BAD_VALUE = (400, 26)
    NO_FACE = (400, 28)
    SEVERAL_FACES = (400, 31)
    NOT_ALLOWED = (405, 32)
    NO_PARAMETER = (400, 33)
    NO_FILE = (400, 34)
    NO_SUBJECT = (404, 42)
    SUBJECT_EXISTS = (400, 43)
    NO_IMAGE = (404, 44)


class ComprefaceError(Exception):
    def __init__(self, fault: Fault, message: str) -> None:
        super().__init__(message)
        self.fault = fault


_FAULTS = {
    Code.UNAUTHORIZED: Fault.UNKNOWN_KEY,
    Code.COLLECTION_NOT_FOUND: Fault.UNKNOWN_KEY,
    Code.FORBIDDEN: Fault.NOT_ALLOWED,
    Code.UNSUPPORTED_IMAGE: Fault.BAD_FILE,
    Code.CORRUPT_IMAGE: Fault.BAD_FILE,
    Code.INVALID_REQUEST: Fault.BAD_VALUE,
    Code.NO_FACE: Fault.NO_FACE,
    Code.LOW_QUALITY: Fault.NO_FACE,
    Code.MULTIPLE_FACES: Fault.SEVERAL_FACES,
    Code.SUBJECT_NOT_FOUND: Fault.NO_SUBJECT,
    Code.SUBJECT_EXISTS: Fault.SUBJECT_EXISTS,
    Code.SUBJECT_CONFLICT: Fault.SUBJECT_EXISTS,
    Code.AMBIGUOUS_SUBJECT: Fault.BAD_VALUE,
    Code.FACE_NOT_FOUND: Fault.NO_IMAGE,
}
# In place of messages that point to routes and fields of kedface's own API.
_MESSAGES = {
    Code.MULTIPLE_FACES: "The photo shows several faces and none dominates. Crop it to one.",
    Code.SUBJECT_CONFLICT: "A subject of that name exists, and merging the two would lose an "
    "expiry, an external id or metadata. Merge them in kedface's console.",
    Code.AMBIGUOUS_SUBJECT: "Several subjects have that name. Rename one in kedface's console.",
    Code.FACE_NOT_FOUND: "There is no image with that id.",
}
_OTHER, _SERVICE_FAILED = 0, 41


def error_response(error: ComprefaceError | ServiceError) -> JSONResponse:
    if isinstance(error, ComprefaceError):
        status, code = error.fault.value
        return JSONResponse({"message": str(error), "code": code}, status)
    if error.code in _FAULTS:
        status, code = _FAULTS[error.code].value
    else:  # too large, rate limited, overloaded: the status says it best
        status = STATUS[error.code]
        code = _SERVICE_FAILED if status >= 500 else _OTHER
    headers = {} if error.retry_after is None else {"Retry-After": str(error.retry_after)}
    message = _MESSAGES.get(error.code, str(error))
    return JSONResponse({"message": message, "code": code}, status, headers)


def no_subject() -> ComprefaceError:
    return ComprefaceError(
        Fault.NO_SUBJECT,
        "No subject has exactly that name. Letter case, spaces and slashes count: "
        "spell it as GET /api/v1/recognition/subjects does.",
    )
