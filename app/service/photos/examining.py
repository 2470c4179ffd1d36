"""From an upload's bytes to faces, within the limits on size and memory."""

import math
import threading
import traceback
from collections import deque
from collections.abc import Iterator
from contextlib import closing, contextmanager, nullcontext
from typing import TypeVar

from app.errors import Code, ServiceError
from app.metrics import Metrics
from app.service.abandonment import stop_if_abandoned
from app.service.photos.clips import Clip, open_clip
from app.service.photos.photo_job import PhotoJob, PhotoTask, StageSeconds
from app.service.photos.photo_processes import PhotoProcesses
from app.settings import MEGABYTE, Settings
from core.errors import ImageError, ImageTooLargeError, UnsupportedImageError
from core.images.decode import open_photo
from core.images.formats import ImageSource
from core.pipeline.engine import Engine
from core.video.tracks import Track, follow

T = TypeVar("T")

_CODES = {ImageTooLargeError: Code.TOO_LARGE, UnsupportedImageError: Code.UNSUPPORTED_IMAGE}
SMALL_PIXELS = 1_000_000
"""The largest photo that goes to a photo process, whose memory grows with the largest it has seen.

On larger ones the decoder and the detector do most of the work, and threads share that as well.
"""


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
    def __init__(self, settings: Settings, metrics: Metrics, processes: PhotoProcesses) -> None:
        self.processes = processes
        self._settings = settings
        self._metrics = metrics
        self._cores = threading.Semaphore(settings.threads)
        self._memory = _MemoryBudget(settings.photo_memory_mb * MEGABYTE)

    def examine(self, engine: Engine, data: bytes, task: PhotoTask[T], field: str = "image") -> T:
        """What `task` makes of a photo and its faces. The pixels are let go before it returns."""
        if len(data) > self._settings.max_upload_bytes:
            raise too_large(self._settings, field)
        with _refusals(field):
            source = ImageSource.open(data, self._settings.max_pixels, stop_if_abandoned)
            return self._run(engine, PhotoJob(source, task))

    def follow(self, engine: Engine, clip: Clip, min_face_size: float = 0) -> list[Track]:
        """One track for each person in a video or burst."""
        if sum(map(len, clip.files)) > self._settings.max_upload_bytes:
            raise too_large(self._settings, clip.field)
        with _refusals(clip.field):
            frames, memory = open_clip(engine, clip, self._settings.max_pixels)
            with self._working(memory), closing(frames):
                return follow(engine, frames, min_face_size)

    def size_of(self, data: bytes) -> tuple[int, int]:
        """The width and height of a photo that `examine` has accepted. Only its header is read."""
        photo = open_photo(data, self._settings.max_pixels)
        return photo.width, photo.height

    def _run(self, engine: Engine, job: PhotoJob[T]) -> T:
        is_small = math.prod(job.source.size) <= SMALL_PIXELS
        borrowed = self.processes.borrow(engine) if is_small else nullcontext()
        stages: StageSeconds = {}
        try:
            with self._working(job.source.memory_needed), borrowed as process:
                stop_if_abandoned()
                if process:
                    return process.run(job, stages)
                return job.run(engine, stop_if_abandoned, stages)
        finally:
            for stage, seconds in stages.items():
                self._metrics.stages[stage].observe(seconds)

    @contextmanager
    def _working(self, memory: int) -> Iterator[None]:
        with self._cores, self._memory.hold(memory):
            try:
                yield
            except Exception as error:
                _let_go(error)
                raise


@contextmanager
def _refusals(field: str) -> Iterator[None]:
    try:
        yield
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
        f"A photo, burst or video may be at most {settings.max_upload_mb:g} MB. "
        "Send a smaller one, or raise KEDFACE_MAX_UPLOAD_MB.",
        field=field,
    )
