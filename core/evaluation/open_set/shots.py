"""What the engine and the baseline make of each photo. Neither is told of any cover."""

import hashlib
import zlib
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial

import numpy as np
from PIL import Image

from core.arrays import Bools, Floats, Pixels, Words
from core.data.cache import Arrays, Cache
from core.data.reader import Reader, labelled_face
from core.data.samples import CLEAR, Sample
from core.detection.detector import central_face
from core.detection.search import WORTH_A_LOOK
from core.detection.yunet import YuNet
from core.embedding import Extractor
from core.embedding.neural import embedding
from core.embedding.sface import SFace
from core.engine import Engine
from core.evaluation.open_set.alterations import altered
from core.images.align import align
from core.images.decode import WORKING_SIDE, Photo, open_photo
from core.images.geometry import resize, transform
from core.images.view import View
from core.networks import rewriting
from core.networks.runtime import GRAPH_VERSION, Runtime
from core.networks.weights import SFACE
from core.scoring.template import Templates


@dataclass(frozen=True, eq=False)
class Shots:
    """Photos in one condition. Rows of a photo in which no face was found hold zeros."""

    paths: Words
    people: Words
    found: Bools
    probes: Templates
    references: Templates
    features: dict[str, Floats]
    """(n, 2, length): the view that the engine settled on, and its mirror image."""
    baseline: Floats | None

    def __len__(self) -> int:
        return len(self.paths)

    def __getitem__(self, rows: Bools) -> "Shots":
        """Without `features`, which only the comparison of stages needs."""
        parts = self.paths[rows], self.people[rows], self.found[rows]
        baseline = None if self.baseline is None else self.baseline[rows]
        return Shots(*parts, self.probes[rows], self.references[rows], {}, baseline)


@dataclass(frozen=True)
class Baseline:
    """OpenCV's recipe on the same two networks: one pass of YuNet, then the SFace embedding."""

    network: YuNet
    embedder: SFace

    @classmethod
    def open(cls, runtime: Runtime) -> "Baseline":
        """In floats, so that the baseline pays nothing for our 8-bit arithmetic."""
        floats = replace(runtime, cache_dir=None).open(
            SFACE, partial(rewriting.sface, integers=False)
        )
        return cls(YuNet.open(runtime), SFace(floats))

    def __call__(self, photo: Photo) -> Floats:
        """Zeros where there is no face."""
        shrunk = Photo.from_pixels(_working_copy(photo))
        face = central_face(self.network(shrunk.pixels(), WORTH_A_LOOK), shrunk)
        if face is None:
            return np.zeros(128)
        return embedding(self.embedder.bands([align(shrunk, face.landmarks)])).ravel()


@dataclass(frozen=True)
class Camera:
    engine: Engine
    baseline: Baseline | None
    cache: Cache
    reader: Reader

    def shoot(self, samples: Sequence[Sample], condition: str, description: str) -> Shots:
        """`condition` is `CLEAR` for the photos as they are, or one of the alterations."""

        def work(_: Sample, data: bytes) -> Arrays | None:
            arrays = self.cache.get(
                f"{self._recipe} {condition}", data, lambda: self._shot(data, condition)
            )
            return arrays if "template" in arrays or condition != CLEAR else None

        seen = dict(self.reader.each(samples, description, work))
        model, shots = self.engine.model, [seen.get(sample, {}) for sample in samples]

        def stacked(name: str, *shape: int) -> Floats:
            shape = next((shot[name].shape for shot in shots if name in shot), shape)
            return np.array([shot.get(name, np.zeros(shape)) for shot in shots], np.float32)

        references = self.engine.matcher.read([bytes(shot.get("template", b"")) for shot in shots])
        vectors = stacked("key", model.dimension)[:, None]
        return Shots(
            np.array([str(sample.path) for sample in samples]),
            np.array([sample.person for sample in samples]),
            np.array(["template" in shot for shot in shots]),
            model.classifier.signatures(vectors, references.conditions),
            references,
            {name: stacked(f"feature {name}", 2, 1) for name in model.features},
            stacked("baseline", 128) if self.baseline else None,
        )

    def _shot(self, data: bytes, condition: str) -> Arrays:
        if condition != CLEAR:
            if not (clear := labelled_face(self.engine.detector, data)):
                return {}
            pixels = _working_copy(clear[0])
            landmarks = transform(resize(pixels.shape[1] / clear[0].width), clear[1].landmarks)
            rng = np.random.default_rng([zlib.crc32(data), zlib.crc32(condition.encode())])
            data = altered(Image.fromarray(pixels), landmarks, condition, rng)
        arrays: Arrays = {"baseline": self.baseline(open_photo(data))} if self.baseline else {}
        if found := labelled_face(self.engine.detector, data):
            extract = _remembering(self.engine.extract)
            enrolment = replace(self.engine, extract=extract).enrol(*found)
            arrays |= {
                "template": np.frombuffer(enrolment.template, np.uint8),
                "key": enrolment.probe.search_vector,
            }
            views = [
                View(found[0], enrolment.probe.face.landmarks, mirrored)
                for mirrored in (False, True)
            ]
            features = zip(self.engine.model.features, extract(views), strict=True)
            arrays |= {f"feature {name}": rows.astype(np.float16) for name, rows in features}
        return arrays

    @cached_property
    def _recipe(self) -> str:
        model = self.engine.model
        heads = hashlib.sha256(model.conditions.logits.offset.tobytes()).hexdigest()
        return f"single-sample {model.id} {heads} {GRAPH_VERSION} {bool(self.baseline)}"


def _remembering(extract: Extractor) -> Extractor:
    """So that views which the engine has described can be asked for again at no cost."""
    known: dict[tuple[Photo, bytes, bool], tuple[Floats, ...]] = {}

    def remembered(views: Sequence[View]) -> list[Floats]:
        keys = [(view.photo, view.landmarks.tobytes(), view.mirrored) for view in views]
        if not known.keys() >= set(keys):
            known.update(zip(keys, zip(*extract(views), strict=True), strict=True))
        return [np.array(rows) for rows in zip(*(known[key] for key in keys), strict=True)]

    return remembered


def _working_copy(photo: Photo) -> Pixels:
    scale = min(1.0, WORKING_SIDE / max(photo.width, photo.height))
    return photo.warp(resize(scale), round(photo.width * scale), round(photo.height * scale))
