"""Everything that training learns."""

import hashlib
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from core.detection.realign import Realigner
from core.methods.kda import Projection
from core.pipelines import Pipeline
from core.scoring.calibration import Calibration
from core.scoring.conditions import Conditions
from core.scoring.scorer import Scorer


@dataclass(frozen=True, eq=False)
class Model:
    pipeline: Pipeline
    features: tuple[str, ...]
    """One name for each of the projection's kernels."""
    realigners: Mapping[str, Realigner]
    projection: Projection
    conditions: Conditions
    classifier: Scorer
    calibration: Calibration
    notes: Mapping[str, str | int | float]
    """What it was trained on, for people to read."""

    @cached_property
    def id(self) -> str:
        """The same for models whose templates may be compared.

        So it changes neither with the calibration nor with an appended kind of cover.
        """
        layout = self.features, self.classifier.twins, self.classifier.weights.neighbours
        digest = hashlib.sha256(repr(layout).encode())
        arrays = [term.coefficients for term in self.projection.maps] + [self.classifier.background]
        for array in arrays:
            digest.update(np.ascontiguousarray(array, "<f4").data)
        return f"{self.pipeline}-{digest.hexdigest()[:12]}"

    @property
    def dimension(self) -> int:
        return len(self.projection.offset)
