"""Everything that training learns."""

import hashlib
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import Literal

import numpy as np

from core.arrays import Floats
from core.detection.realign import Realigner
from core.embedding.embedder import Features
from core.methods.kda import Projection
from core.networks.parts import Part
from core.scoring.calibration import Calibration
from core.scoring.conditions import BUILT_IN, Conditions
from core.scoring.matcher import Matcher
from core.scoring.scorer import Scorer

Pipeline = Literal["classic", "embedded", "neural"]
"""From the weakest to the strongest."""


@dataclass(frozen=True)
class Views:
    """Which views of a face go into its template, beside the face as it is."""

    occluded: tuple[str, ...] = ()
    """A reference holds a view for each of these occlusions: the first of `OCCLUDED_VIEWS`."""
    mirror_probes: bool = False
    """Whether a clear probe is also seen in a mirror, as references and occluded probes are."""


@dataclass(frozen=True, eq=False)
class Acquisition:
    """The parts of a model that lead from a photo to features. They are fitted first."""

    detector: Part
    embedders: tuple[Part, ...]
    features: tuple[str, ...]
    """The name of the feature that each of the projection's kernels takes."""
    conditions: Conditions
    realigners: Mapping[str, Realigner]
    views: Views

    def digest(self, conditions: int | None = None) -> str:
        """A hash of all of it, with only the first `conditions` if that is given."""
        parts = [(p.name, p.sha256, sorted(p.options.items())) for p in self.parts]
        rows = [(kind, one.top, one.bottom) for kind, one in self.realigners.items()]
        return _digest(
            (parts, self.features, rows, *vars(self.views).values()),
            *(one.steps for one in self.realigners.values()),
            *_contents(self.conditions.logits, conditions),
        )

    @property
    def parts(self) -> tuple[Part, ...]:
        return self.detector, *self.embedders


@dataclass(frozen=True, eq=False)
class Model:
    pipeline: Pipeline
    acquisition: Acquisition
    projection: Projection
    scorer: Scorer
    calibration: Calibration
    notes: Mapping[str, str | int | float]
    """What it was trained on, for people to read."""
    compatible_ids: tuple[str, ...] = ()
    """Earlier models with this projection. Their templates are used for faces with no crop."""
    recorded_ids: Mapping[str, str] = field(default_factory=dict)
    """By `digest`, the id that a version 1 file had. Galleries hold it, so it must not change."""

    @cached_property
    def digest(self) -> str:
        """A hash of everything that shapes a template.

        So it changes neither with the calibration nor with an appended kind of occlusion.
        """
        return _digest(
            (self.acquisition.digest(BUILT_IN), self.scorer.settings.neighbours),
            self.scorer.background,
            *_contents(self.projection),
        )

    @property
    def id(self) -> str:
        return self.recorded_ids.get(self.digest, f"{self.pipeline}-{self.digest[:12]}")

    @property
    def dimension(self) -> int:
        return len(self.projection.offset)

    @cached_property
    def matcher(self) -> Matcher:
        return Matcher(self.scorer, self.calibration, 1 + len(self.acquisition.views.occluded))

    def project(self, features: Features) -> Floats:
        return self.projection([features[name] for name in self.acquisition.features])


def _contents(projection: Projection, columns: int | None = None) -> Iterator[object]:
    yield projection.offset[:columns]
    for term in projection.maps:
        if term.coefficients[:, :columns].any():
            yield from (term.kernel, term.basis, term.coefficients[:, :columns])


def _digest(*values: object) -> str:
    digest = hashlib.sha256()
    for value in values:
        is_array = isinstance(value, np.ndarray)
        digest.update(np.asarray(value, "<f4").tobytes() if is_array else repr(value).encode())
    return digest.hexdigest()
