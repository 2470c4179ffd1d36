"""Labelled photos as an engine sees them, as they are or altered. It is told of no alteration."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from itertools import islice
from typing import Any

import numpy as np
from numpy.typing import NDArray

from core.arrays import Bools, Floats, Ints, Words
from core.capture import Captures
from core.data.captured import (
    Captured,
    LabelledTemplates,
    LabelledViews,
    Variation,
    as_it_is,
    read_captured,
)
from core.data.reader import Reader, labelled_face
from core.data.samples import CLEAR, Sample
from core.engine import Engine
from core.errors import DataError
from core.evaluation.alterations import altered_file
from core.images.view import View
from core.scoring.template import Templates

_BATCH = 256
"""Photos whose features are in memory at once. Only their templates are kept."""

Vectors = Callable[[Captures], Floats]
"""Gives (n, 2, length) unit vectors: each face as a probe, and as a reference."""


@dataclass(frozen=True, eq=False)
class FaceSet:
    """A row for each photo, all in one condition. Where no face was found, it holds zeros."""

    paths: Words
    people: Words
    found: Bools
    landmarks: Floats
    probes: Templates
    references: Templates
    """As a gallery stores them. They mean nothing unless the photos were read as references."""
    stages: Mapping[str, Floats] = field(default_factory=dict)
    """The `Vectors` of each simpler method that the engine is compared with."""

    def __len__(self) -> int:
        return len(self.paths)

    def __getitem__(self, rows: Bools | Ints) -> "FaceSet":
        """Without `stages`."""
        *columns, _ = vars(self).values()
        return FaceSet(*(column[rows] for column in columns))

    @classmethod
    def joined(cls, parts: Sequence["FaceSet"]) -> "FaceSet":
        return cls(
            np.concatenate([part.paths for part in parts]),
            np.concatenate([part.people for part in parts]),
            np.concatenate([part.found for part in parts]),
            np.concatenate([part.landmarks for part in parts]),
            Templates.joined([part.probes for part in parts]),
            Templates.joined([part.references for part in parts]),
        )


@dataclass(frozen=True)
class FaceReader:
    reader: Reader
    engine: Engine
    stages: Mapping[str, Vectors] = field(default_factory=dict)

    def read(self, samples: Sequence[Sample], description: str, *, as_references: bool) -> FaceSet:
        """The photos as they are. Each path is listed once. A probe costs fewer views."""
        variation = as_it_is(self.engine.detector)
        faces = self._read(self.reader, samples, variation, description, as_references)
        if not faces.found.any():
            first = self.reader.problems[samples[0]]
            raise DataError(f"None of the photos can be used. {first.path}: {first.reason}")
        return faces

    def altered(
        self, samples: Sequence[Sample], clear: FaceSet, condition: str, *, as_references: bool
    ) -> FaceSet:
        """The photos that gave `clear`, with an alteration made before the face is looked for."""
        if condition == CLEAR:
            return clear
        landmarks = dict(zip(clear.paths[clear.found], clear.landmarks[clear.found], strict=True))

        def views(sample: Sample, data: bytes) -> LabelledViews:
            if (points := landmarks.get(str(sample.path))) is None:
                return []
            found = labelled_face(self.engine.detector, altered_file(data, points, condition))
            return [(condition, View(found[0], found[1].landmarks))] if found else []

        # A face that an alteration hides is a miss, and no problem with the user's photo.
        reader = replace(self.reader, problems={})
        variation = Variation(lambda _: f"altered: {condition}", views)
        return self._read(reader, samples, variation, f"Probes: {condition}", as_references)

    def _read(
        self,
        reader: Reader,
        samples: Sequence[Sample],
        variation: Variation,
        description: str,
        as_references: bool,
    ) -> FaceSet:
        model, capture = self.engine.model, self.engine.capture
        photos = read_captured(
            reader, capture, samples, variation, description, as_references=as_references
        )
        row_of = {str(sample.path): row for row, sample in enumerate(samples)}
        found, landmarks = np.zeros(len(samples), bool), np.zeros((len(samples), 5, 2))
        references = model.matcher.read([b""] * len(samples))
        probes = model.scorer.templates(references.vectors[:, :1], references.conditions.copy())
        stages: dict[str, NDArray[Any]] = {}
        while batch := list(islice(photos, _BATCH)):
            captured = Captured.joined(batch)
            rows = [row_of[path] for path in captured.paths]
            found[rows], landmarks[rows] = True, captured.captures.landmarks
            made = LabelledTemplates.of(captured, model)
            stored = model.matcher.read(made.references.to_bytes())
            for whole, part in ((probes, made.probes), (references, stored)):
                for name, column in vars(whole).items():
                    column[rows] = getattr(part, name)
            for name, vectors_of in self.stages.items():
                vectors = vectors_of(captured.captures)
                if name not in stages:
                    stages[name] = np.zeros((len(samples), *vectors.shape[1:]), np.float32)
                stages[name][rows] = vectors
        paths, people = np.array(list(row_of)), np.array([sample.person for sample in samples])
        return FaceSet(paths, people, found, landmarks, probes, references, stages)
