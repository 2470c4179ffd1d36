"""Computes from labelled photos the features that the papers' methods are fitted on."""

import zlib
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from core.arrays import Floats, Ints
from core.data.cache import Arrays
from core.data.reader import Problem, Reader, labelled_face
from core.data.samples import Sample
from core.detection.detector import Detector
from core.detection.registry import DETECTORS
from core.embedding.registry import Embedders, parts_for
from core.images.align import HEAD, align
from core.images.decode import Photo, open_photo
from core.images.geometry import transform
from core.images.view import View
from core.networks.parts import Part
from core.networks.runtime import Runtime
from core.training.augment.occlusions import draw_occlusion


@dataclass(frozen=True)
class Variant:
    """A photo unchanged, mirrored, or with an occlusion drawn on the aligned face."""

    sample: Sample
    occlusion: str | None = None
    mirrored: bool = False

    @property
    def condition(self) -> str:
        return self.sample.condition if self.occlusion is None else f"drawn {self.occlusion}"


@dataclass(frozen=True, eq=False)
class FeatureSource:
    """A detector and embedders, with no model fitted over them."""

    parts: tuple[Part, ...]
    """The parts that describe the detector and then each embedder."""
    features: Sequence[str]
    detector: Detector
    embed: Embedders

    @classmethod
    def open(cls, detector: str, features: Sequence[str], runtime: Runtime) -> "FeatureSource":
        parts = DETECTORS.part(detector), *parts_for(features)
        opened = DETECTORS.open(parts[0], runtime), Embedders.open(parts[1:], runtime)
        return cls(parts, features, *opened)


@dataclass(frozen=True, eq=False)
class FeatureRows:
    rows: dict[Variant, int]
    """Each variant's row in `features`. Variants of photos that could not be used are absent."""
    features: list[Floats]
    """One array for each feature, in half precision."""
    landmarks: dict[Path, Floats]
    problems: list[Problem]

    def usable(self, variants: Sequence[Variant]) -> list[Variant]:
        return [variant for variant in variants if variant in self.rows]

    def at(self, variants: Sequence[Variant]) -> Ints:
        return np.array([self.rows[variant] for variant in variants], int)

    def pairs_at(self, pairs: Sequence[tuple[Variant, Variant]]) -> tuple[Ints, Ints]:
        return self.at([first for first, _ in pairs]), self.at([second for _, second in pairs])

    def view(self, variant: Variant) -> View:
        data = (path := variant.sample.path).read_bytes()
        return _view(variant, data, open_photo(data), self.landmarks[path])


def read_features(
    reader: Reader, source: FeatureSource, variants: Sequence[Variant]
) -> FeatureRows:
    variants = list(dict.fromkeys(variants))
    wanted: dict[Path, list[Variant]] = {}
    for variant in sorted(variants, key=lambda one: (one.occlusion or "", one.mirrored)):
        wanted.setdefault(variant.sample.path, []).append(variant)

    def recipe(sample: Sample) -> str:
        views = [(one.occlusion, one.mirrored) for one in wanted[sample.path]]
        return f"{source.parts} {list(source.features)} {views}"

    def compute(sample: Sample, data: bytes) -> Arrays:
        if not (found := labelled_face(source.detector, data)):
            return {}
        photo, landmarks = found[0], found[1].landmarks
        views = [_view(variant, data, photo, landmarks) for variant in wanted[sample.path]]
        embedded = source.embed(views, source.features)
        arrays = {str(i): embedded[f].astype(np.float16) for i, f in enumerate(source.features)}
        return arrays | {"landmarks": landmarks}

    rows: dict[Variant, int] = {}
    features: list[Floats] = []
    landmarks = {}
    samples = list({variant.sample.path: variant.sample for variant in variants}.values())
    for sample, arrays in reader.cached(samples, "Describing faces", recipe, compute):
        landmarks[sample.path] = arrays.pop("landmarks")
        blocks = list(arrays.values())
        features = features or [np.empty((len(variants), b.shape[1]), b.dtype) for b in blocks]
        for array, block in zip(features, blocks, strict=True):
            array[len(rows) :][: len(block)] = block
        rows |= {variant: row for row, variant in enumerate(wanted[sample.path], len(rows))}
    features = [array[: len(rows)] for array in features]
    return FeatureRows(rows, features, landmarks, list(reader.problems.values()))


def _view(variant: Variant, data: bytes, photo: Photo, landmarks: Floats) -> View:
    if variant.occlusion is None:
        return View(photo, landmarks, variant.mirrored)
    points = transform(HEAD.from_photo(landmarks), landmarks)
    rng = np.random.default_rng(zlib.crc32(data))
    occluded = draw_occlusion(align(photo, landmarks, HEAD), points, variant.occlusion, rng)
    return View(Photo.from_pixels(occluded), points, variant.mirrored)
