"""From labelled photos to features, through the cache, with a record of those that fail."""

import zlib
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache, partial
from pathlib import Path

import numpy as np

from core.arrays import Floats, Ints
from core.augment.occlusions import draw_occlusion
from core.data.cache import Arrays, Cache
from core.data.reader import labelled_face
from core.data.samples import Sample
from core.detection.detector import Detector
from core.embedding import Extractor
from core.errors import DataError, ImageError
from core.evaluation.report import Problem
from core.images.align import HEAD, align
from core.images.decode import Photo, open_photo
from core.images.geometry import transform
from core.images.view import View
from core.progress import Track, untracked


@dataclass(frozen=True)
class Shot:
    """A photo as it is, in a mirror, or with a cover drawn on the face once that is aligned."""

    sample: Sample
    cover: str | None = None
    mirrored: bool = False

    @property
    def condition(self) -> str:
        return self.sample.condition if self.cover is None else f"drawn {self.cover}"


@dataclass(frozen=True, eq=False)
class Described:
    rows: dict[Shot, int]
    """Where each shot is in `features`. One whose photo has a problem is not here."""
    features: list[Floats]
    """One array for each feature, in half precision."""
    problems: list[Problem]

    def usable(self, shots: Sequence[Shot]) -> list[Shot]:
        return [shot for shot in shots if shot in self.rows]

    def at(self, shots: Sequence[Shot]) -> Ints:
        return np.array([self.rows[shot] for shot in shots], int)

    def pairs_at(self, pairs: Sequence[tuple[Shot, Shot]]) -> tuple[Ints, Ints]:
        return self.at([first for first, _ in pairs]), self.at([second for _, second in pairs])

    def too_few(self, needed: str) -> DataError:
        cause = "".join(
            f" {len(self.problems)} photos cannot be used, such as {first.path}: {first.reason}"
            for first in self.problems[:1]
        )
        return DataError(f"There are too few photos: this needs {needed}.{cause}")


@dataclass(frozen=True)
class Describer:
    detector: Detector
    features: Sequence[str]
    extract: Extractor
    cache: Cache

    def describe(self, shots: Sequence[Shot], track: Track = untracked) -> Described:
        by_photo: dict[Path, list[Shot]] = {}
        shots = list(dict.fromkeys(shots))
        for shot in shots:
            by_photo.setdefault(shot.sample.path, []).append(shot)
        rows: dict[Shot, int] = {}
        features: list[Floats] = []
        problems = []
        for path, wanted in track(by_photo.items(), "Describing faces"):
            described = self._photo(path, wanted)
            if isinstance(described, Problem):
                problems.append(described)
                continue
            features = features or [np.empty((len(shots), len(v)), v.dtype) for v in described[0]]
            for shot, vectors in zip(wanted, described, strict=True):
                rows[shot] = len(rows)
                for array, vector in zip(features, vectors, strict=True):
                    array[rows[shot]] = vector
        return Described(rows, [array[: len(rows)] for array in features], problems)

    def view(self, shot: Shot) -> View:
        """Of a shot that has been described."""
        data = shot.sample.path.read_bytes()
        return _view(shot, data, open_photo(data), self._face(data)["landmarks"])

    def _face(self, data: bytes) -> Arrays:
        def find() -> Arrays:
            found = labelled_face(self.detector, data)
            return {"landmarks": found[1].landmarks} if found else {}

        return self.cache.get(type(self.detector).__name__, data, find)

    def _photo(self, path: Path, shots: list[Shot]) -> list[list[Floats]] | Problem:
        def compute(shot: Shot) -> Arrays:
            vectors = self.extract([_view(shot, data, photo(), face["landmarks"])])
            named = zip(self.features, vectors, strict=True)
            return {name: vector[0].astype(np.float16) for name, vector in named}

        def vectors(shot: Shot) -> list[Floats]:
            recipe = (
                f"{type(self.detector).__name__} {list(self.features)} {shot.cover} {shot.mirrored}"
            )
            arrays = self.cache.get(recipe, data, partial(compute, shot))
            return [arrays[name] for name in self.features]

        try:
            data = path.read_bytes()
            photo = cache(partial(open_photo, data))
            if face := self._face(data):
                return [vectors(shot) for shot in shots]
        except OSError as error:
            return Problem(path, f"{error.strerror}.", "unreadable")
        except ImageError as error:
            return Problem(path, str(error), "unreadable")
        return Problem(path, "No face was found.", "no face")


def _view(shot: Shot, data: bytes, photo: Photo, landmarks: Floats) -> View:
    if shot.cover is None:
        return View(photo, landmarks, shot.mirrored)
    points = transform(HEAD.from_photo(landmarks), landmarks)
    rng = np.random.default_rng(zlib.crc32(data))
    covered = draw_occlusion(align(photo, landmarks, HEAD), points, shot.cover, rng)
    return View(Photo.from_pixels(covered), points, shot.mirrored)
