"""All the work on one photo's pixels, as a value that any process can run."""

import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Generic, TypeVar

from core.detection.detector import Face
from core.images.decode import Photo
from core.images.formats import Checkpoint, ImageSource
from core.pipeline.engine import Engine

T = TypeVar("T")

PhotoTask = Callable[[Engine, Photo, list[Face]], T]
"""What is wanted of a photo and its faces: see `photo_tasks`."""
StageSeconds = dict[str, float]


@dataclass(frozen=True)
class PhotoJob(Generic[T]):
    source: ImageSource
    task: PhotoTask[T]

    def run(self, engine: Engine, checkpoint: Checkpoint, stages: StageSeconds) -> T:
        """Notes the time of each stage in `stages`, also of one that refuses the photo."""
        with _timed(stages, "decode"):
            photo = Photo.from_source(self.source, checkpoint)
            photo.load()
        with _timed(stages, "detect"):
            faces = engine.detect(photo)
        with _timed(stages, "describe"):
            return self.task(engine, photo, faces)


@contextmanager
def _timed(stages: StageSeconds, stage: str) -> Iterator[None]:
    began = time.perf_counter()
    try:
        yield
    finally:
        stages[stage] = time.perf_counter() - began
