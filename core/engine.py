"""A model at work: from a photo to faces, probes and templates. Safe to share between threads."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from core.arrays import Floats, unit
from core.detection.detector import Box, Detector, Face
from core.detection.quality import Quality, measure
from core.embedding import Extractor, open_features
from core.images.align import HEAD, align
from core.images.decode import Photo, encode_jpeg, open_photo
from core.images.occluded_views import twin
from core.images.view import View
from core.model.model import Model
from core.networks.runtime import Runtime
from core.pipelines import open_detector
from core.scoring.conditions import NONE, Occlusion, is_unusable
from core.scoring.matcher import Matcher
from core.scoring.template import Templates

_CROP_BOX = Box(70, 62, 100, 132)
"""Where the face is in a stored crop."""


@dataclass(frozen=True, eq=False)
class Probe:
    face: Face
    occlusion: Occlusion
    quality: Quality
    template: Templates

    @property
    def search_vector(self) -> Floats:
        """The unit vector that an index searches by."""
        return np.asarray(self.template.vectors[0, 0])


@dataclass(frozen=True, eq=False)
class Enrolment:
    probe: Probe
    template: bytes
    search_vector: Floats
    crop: bytes
    """A JPEG from which any other model can make its own template."""


@dataclass(frozen=True, eq=False)
class Engine:
    model: Model
    detector: Detector
    extract: Extractor
    matcher: Matcher

    @classmethod
    def open(cls, model: Model, runtime: Runtime) -> "Engine":
        """Raises `WeightsError` if the model needs networks that cannot be had."""
        detector = open_detector(model.pipeline, runtime)
        matcher = Matcher(model.classifier, model.calibration)
        return cls(model, detector, open_features(model.features, runtime), matcher)

    def detect(self, photo: Photo) -> list[Face]:
        """Every face, largest first."""
        return self.detector.detect(photo)

    def describe(self, photo: Photo, faces: Sequence[Face]) -> list[Probe]:
        if not faces:
            return []
        views = [View(photo, face.landmarks) for face in faces]
        features = self.extract(views)
        vectors, conditions = self.model.projection(features), self.model.conditions(features)
        return list(map(self._probe, faces, views, vectors, conditions))

    def enrol(self, photo: Photo, face: Face, bystanders: Sequence[Face] = ()) -> Enrolment:
        """Whether the photo is good enough is the caller's decision: see `quality.problem`."""
        (probe,) = self.describe(photo, [face])
        view = View(photo, probe.face.landmarks, mirrored=True)
        kinds = self.model.conditions.covers[: self.model.classifier.twins]
        vectors = np.tile(probe.search_vector, (1 + len(kinds), 1))
        if probe.occlusion.kind == NONE:
            mirror, *twins = self._project([view, *(twin(view, kind) for kind in kinds)])
            vectors[:] = unit(probe.search_vector + mirror)
            vectors[1:] += np.reshape(twins, vectors[1:].shape)
        signature = self.model.classifier.signatures(vectors[None], probe.template.conditions)
        crop = encode_jpeg(align(photo, view.landmarks, HEAD))
        return Enrolment(probe, signature.templates()[0], signature.vectors[0, 0], crop)

    def enrol_crop(self, crop: bytes) -> Enrolment | None:
        """A stored crop's template under this model, or None if it sees no usable face in it."""
        photo = open_photo(crop)
        found = (face for face in self.detect(photo) if face.box.overlap(_CROP_BOX) > 0.5)
        enrolment = self.enrol(photo, next(found, Face(_CROP_BOX, HEAD.landmarks, 0)))
        if is_unusable(enrolment.probe.template.conditions).any():
            return None
        return replace(enrolment, crop=crop)

    def _probe(self, face: Face, view: View, vector: Floats, conditions: Floats) -> Probe:
        """A covered face gets a second look, better aligned and in a mirror too."""
        occlusion = self.model.conditions.occlusion(conditions)
        if occlusion.kind != NONE:
            if realign := self.model.realigners.get(occlusion.kind):
                view = replace(view, landmarks=realign(view.photo, view.landmarks))
                face, (vector,) = replace(face, landmarks=view.landmarks), self._project([view])
            vector = unit(vector) + self._project([replace(view, mirrored=True)])[0]
        quality = measure(face, view.crop(), bool(is_unusable(conditions)))
        signature = self.model.classifier.signatures(vector[None, None], conditions[None])
        return Probe(face, occlusion, quality, signature)

    def _project(self, views: Sequence[View]) -> Floats:
        return unit(self.model.projection(self.extract(views)))
