"""The one exception that use cases raise, and its stable codes."""

from collections.abc import Sequence
from enum import StrEnum, auto
from typing import TYPE_CHECKING

from core.errors import KedfaceError

if TYPE_CHECKING:
    from core.detection.detector import Face


class Code(StrEnum):
    UNAUTHORIZED = auto()
    FORBIDDEN = auto()
    NOT_FOUND = auto()
    SUBJECT_NOT_FOUND = auto()
    FACE_NOT_FOUND = auto()
    CROP_NOT_FOUND = auto()
    COLLECTION_NOT_FOUND = auto()
    KEY_NOT_FOUND = auto()
    METHOD_NOT_ALLOWED = auto()
    UPLOAD_TIMEOUT = auto()
    SUBJECT_EXISTS = auto()
    SUBJECT_HAS_NO_FACES = auto()
    COLLECTION_EXISTS = auto()
    DEFAULT_COLLECTION = auto()
    LAST_ADMIN_KEY = auto()
    TOO_LARGE = auto()
    UNSUPPORTED_IMAGE = auto()
    CORRUPT_IMAGE = auto()
    NO_FACE = auto()
    MULTIPLE_FACES = auto()
    LOW_QUALITY = auto()
    IDEMPOTENCY_KEY_REUSED = auto()
    INVALID_REQUEST = auto()
    RATE_LIMITED = auto()
    INTERNAL_ERROR = auto()
    REPLICA_FAILED = auto()  # from the proxy
    OVERLOADED = auto()
    DATABASE_UNAVAILABLE = auto()
    MODEL_UNAVAILABLE = auto()


class ServiceError(KedfaceError):
    """A refusal. `field` names the input at fault; `faces` are those to choose from."""

    def __init__(
        self,
        code: Code,
        detail: str,
        *,
        field: str | None = None,
        faces: Sequence["Face"] = (),
        retry_after: int | None = None,
    ) -> None:
        super().__init__(detail)
        self.code = code
        self.field = field
        self.faces = faces
        self.retry_after = retry_after


def invalid(field: str, detail: str) -> ServiceError:
    return ServiceError(Code.INVALID_REQUEST, f"{field}: {detail}", field=field)
