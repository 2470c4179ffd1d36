"""All the work on one photo's pixels, as a value that any process can run."""

import time
from collections.abc import Callable
from dataclasses import dataclass
from typing import Generic, TypeVar

from core.detection.detector import Face
from core.engine import Engine
from core.images.decode import Photo
from core.images.formats import Checkpoint, ImageSource

T = TypeVar("T")

PhotoTask = Callable[[Engine, Photo, list[Face]], T]
"""What is wanted of a photo and its faces: see `photo_tasks`."""
StageSeconds = dict[str, float]


@dataclass(frozen=True)
class PhotoJob(Generic[T]):
    source: ImageSource
    task: PhotoTask[T]

    def run(self, engine: Engine, checkpoint: Checkpoint) -> tuple[T, StageSeconds]:
        began = time.perf_counter()
        photo = Photo.from_source(self.source, checkpoint)
        photo.load()
        decoded = time.perf_counter()
        faces = engine.detect(photo)
        detected = time.perf_counter()
        result = self.task(engine, photo, faces)
        return result, {
            "decode": decoded - began,
            "detect": detected - decoded,
            "describe": time.perf_counter() - detected,
        }
