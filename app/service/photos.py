"""From an upload's bytes to faces, within the limits on size and memory."""

import threading
import traceback
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any, TypeVar

from app.errors import Code, ServiceError, invalid
from app.metrics import Metrics
from app.settings import MEGABYTE, Settings
from core.detection.detector import LANDMARK_NAMES, Face, dominant_face
from core.engine import Engine, Probe
from core.errors import ImageError, ImageTooLargeError, UnsupportedImageError
from core.images.decode import Photo, open_photo

T = TypeVar("T")

_CODES = {ImageTooLargeError: Code.TOO_LARGE, UnsupportedImageError: Code.UNSUPPORTED_IMAGE}


class _MemoryBudget:
    """First come, first served. Work that needs more than the whole budget runs alone."""

    def __init__(self, total: int) -> None:
        self._total = self._free = total
        self._line: deque[object] = deque()
        self._changed = threading.Condition()

    @contextmanager
    def hold(self, amount: int) -> Iterator[None]:
        amount, ticket = min(amount, self._total), object()
        with self._changed:
            self._line.append(ticket)
            self._changed.wait_for(lambda: self._line[0] is ticket and self._free >= amount)
            self._line.popleft()
            self._free -= amount
            self._changed.notify_all()
        try:
            yield
        finally:
            with self._changed:
                self._free += amount
                self._changed.notify_all()


class Photos:
    def __init__(self, settings: Settings, metrics: Metrics) -> None:
        self._settings = settings
        self._metrics = metrics
        self._cores = threading.Semaphore(settings.threads)
        self._memory = _MemoryBudget(settings.photo_memory_mb * MEGABYTE)

    def examine(
        self,
        engine: Engine,
        data: bytes,
        work: Callable[[Photo, list[Face]], T],
        field: str = "image",
    ) -> T:
        """What `work` makes of a photo and its faces. The pixels are let go before it returns."""
        if len(data) > self._settings.max_upload_bytes:
            raise too_large(self._settings, field)
        try:
            photo = open_photo(data, self._settings.max_pixels)
            with self._cores, self._memory.hold(photo.memory_needed):
                try:
                    with self._metrics.timed("decode"):
                        photo.load()
                    with self._metrics.timed("detect"):
                        faces = engine.detect(photo)
                    with self._metrics.timed("describe"):
                        return work(photo, faces)
                except Exception as error:
                    _let_go(error)
                    raise
                finally:
                    del photo
        except ImageError as error:
            code = _CODES.get(type(error), Code.CORRUPT_IMAGE)
            raise ServiceError(code, f"{field}: {error}", field=field) from None


def _let_go(error: BaseException | None) -> None:
    """A traceback would keep the pixels alive after their share of the budget is given back."""
    while error:
        traceback.clear_frames(error.__traceback__)
        error = error.__context__


def too_large(settings: Settings, field: str | None = None) -> ServiceError:
    return ServiceError(
        Code.TOO_LARGE,
        f"A photo may be at most {settings.max_upload_mb:g} MB. Send a smaller one, "
        "or raise KEDFACE_MAX_UPLOAD_MB.",
        field=field,
    )


def no_face(field: str) -> ServiceError:
    return ServiceError(
        Code.NO_FACE,
        f"{field}: no face was found. Send a photo that shows the face from the front, well lit.",
        field=field,
    )


def pick_face(faces: Sequence[Face], index: int | None, field: str = "image") -> Face:
    """The face that the caller chose, or the one that dominates. Never a bystander."""
    option = "face_index" if field == "image" else f"{field}_face_index"
    if not faces:
        raise no_face(field)
    if index is not None:
        if not 0 <= index < len(faces):
            raise invalid(option, f"this photo's faces are numbered 0 to {len(faces) - 1}.")
        return faces[index]
    if face := dominant_face(faces):
        return face
    raise ServiceError(
        Code.MULTIPLE_FACES,
        f"{field}: {len(faces)} faces were found and none dominates. Crop the photo, "
        f"or send it again with `{option}` set to the index of one of `faces`.",
        field=field,
        faces=faces,
    )


def face_details(probe: Probe) -> dict[str, Any]:
    """A face as it is stored and answered, in plain JSON values."""
    face, quality = probe.face, probe.quality
    points = zip(LANDMARK_NAMES, face.landmarks.tolist(), strict=True)
    measures = ("size", "sharpness", "exposure", "pose", "yaw", "roll")
    return {
        "box": {name: round(float(value), 1) for name, value in vars(face.box).items()},
        "landmarks": {name: {"x": round(x, 1), "y": round(y, 1)} for name, (x, y) in points},
        "confidence": round(float(face.confidence), 4),
        "occlusion": {
            "kind": probe.occlusion.kind,
            "strength": round(float(probe.occlusion.strength), 3),
        },
        "quality": {name: round(float(getattr(quality, name)), 3) for name in measures}
        | {"problem": quality.problem},
    }
