"""The baseline, as OpenCV runs it: one pass of YuNet, then the cosine of SFace embeddings."""

from dataclasses import dataclass, replace

import numpy as np

from core.data.cache import Arrays
from core.data.reader import Reader
from core.data.samples import CLEAR, Sample
from core.detection.detector import central_face
from core.detection.yunet import YuNet
from core.embedding.embedder import EMBEDDING
from core.embedding.sface import SFace
from core.evaluation.alterations import altered_file, working_copy
from core.evaluation.face_sets import FaceSet
from core.images.decode import Photo, open_photo
from core.images.view import View
from core.networks.runtime import Runtime

BASELINE = "Baseline: cosine of SFace embeddings"
MIN_CONFIDENCE = 0.6
_LENGTH = 128


@dataclass(frozen=True)
class Baseline:
    network: YuNet
    embedder: SFace

    @classmethod
    def open(cls, runtime: Runtime) -> "Baseline":
        """Opens the networks in floating point, so 8-bit rounding does not hurt the baseline."""
        return cls(YuNet.open(runtime), SFace.in_floats(runtime))

    def added_to(
        self, faces: FaceSet, reader: Reader, clear: FaceSet, condition: str = CLEAR
    ) -> FaceSet:
        """Returns `faces` (the photos of `clear` in `condition`) with a baseline stage first."""
        samples = clear.samples
        landmarks = dict(zip(samples, clear.landmarks, strict=True))

        def recipe(sample: Sample) -> str:
            return f"baseline {condition} {condition != CLEAR and landmarks[sample].tolist()}"

        def compute(sample: Sample, data: bytes) -> Arrays:
            if condition != CLEAR:
                if not landmarks[sample].any():
                    return {}
                data = altered_file(data, landmarks[sample], condition)
            photo = Photo.from_pixels(working_copy(open_photo(data)))
            face = central_face(self.network(photo.pixels(), MIN_CONFIDENCE), photo)
            return (
                {EMBEDDING: self.embedder([View(photo, face.landmarks)])[EMBEDDING]} if face else {}
            )

        unlisted = replace(reader, problems={})
        seen = dict(unlisted.cached(samples, f"Baseline: {condition}", recipe, compute))
        vectors = np.zeros((len(samples), 2, _LENGTH), np.float32)
        for row, sample in enumerate(samples):
            vectors[row] = seen[sample][EMBEDDING] if sample in seen else 0
        return replace(faces, stages={BASELINE: vectors, **faces.stages})
