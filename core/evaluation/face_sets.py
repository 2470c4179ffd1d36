"""Labelled photos as an engine sees them, as they are or altered. It is told of no alteration."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from itertools import islice
from pathlib import Path

import numpy as np

from core.arrays import Bools, Floats, Ints, Words
from core.data.captured import (
    Captured,
    LabelledTemplates,
    LabelledViews,
    Variation,
    as_it_is,
    read_captured,
)
from core.data.reader import Problem, Reader, labelled_face
from core.data.samples import CLEAR, Sample
from core.evaluation.alterations import altered_file
from core.evaluation.people import first_photos, too_few
from core.images.view import View
from core.pipeline.capture import Captures
from core.pipeline.engine import Engine
from core.scoring.conditions import is_unusable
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
    readable: Bools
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

    @property
    def samples(self) -> list[Sample]:
        listed = zip(self.paths.tolist(), self.people.tolist(), strict=True)
        return [Sample(Path(path), person) for path, person in listed]

    @property
    def usable(self) -> Bools:
        """Enrolment refuses any other face, and the matcher never accepts one."""
        return self.found & ~is_unusable(self.probes.conditions)

    @classmethod
    def joined(cls, parts: Sequence["FaceSet"]) -> "FaceSet":
        return cls(
            np.concatenate([part.paths for part in parts]),
            np.concatenate([part.people for part in parts]),
            np.concatenate([part.readable for part in parts]),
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

    @property
    def problems(self) -> list[Problem]:
        return list({problem.path: problem for problem in self.reader.problems.values()}.values())

    def read(
        self, samples: Sequence[Sample], description: str, *, as_references: bool = False
    ) -> FaceSet:
        """The photos as they are, each once. A reference takes up to four views, a probe one."""
        samples = list({sample.path: sample for sample in samples}.values())
        variation = as_it_is(self.engine.detector)
        return self._read(self.reader, samples, variation, description, as_references)

    def one_enrolled_each(self, samples: Sequence[Sample]) -> tuple[FaceSet, FaceSet]:
        """Each person's first photo that can be enrolled, and all other readable photos."""
        waiting = sorted({s.path: s for s in samples}.values(), key=lambda s: s.condition != CLEAR)
        parts, enrolled = [], set[str]()
        while firsts := first_photos(s for s in waiting if s.person not in enrolled):
            parts.append(faces := self.read(firsts, "Enrolling", as_references=True))
            enrolled |= set(faces.people[faces.usable].tolist())
            tried = set(firsts)
            waiting = [sample for sample in waiting if sample not in tried]
        faces = FaceSet.joined([*parts, self.read(waiting, "Probes")])
        in_gallery = faces.usable & (np.arange(len(faces)) < len(faces) - len(waiting))
        return faces[in_gallery], faces[~in_gallery & faces.readable]

    def require_people(self, faces: FaceSet, least: int) -> int:
        """How many people `faces` show. Raises `DataError` if that is under `least`."""
        if (people := len(set(faces.people))) < least:
            raise too_few(f"usable photos of {least} or more people", self.problems)
        return people

    def altered(self, clear: FaceSet, condition: str, *, as_references: bool = False) -> FaceSet:
        """The same photos, with an alteration made before the face is looked for."""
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
        return self._read(reader, clear.samples, variation, f"Probes: {condition}", as_references)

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
        stages: dict[str, Floats] = {}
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
        unreadable = {p.path for p in reader.problems.values() if p.kind == "unreadable"}
        return FaceSet(
            np.array(list(row_of), str),
            np.array([sample.person for sample in samples], str),
            np.array([sample.path not in unreadable for sample in samples], bool),
            found,
            landmarks,
            probes,
            references,
            stages,
        )
