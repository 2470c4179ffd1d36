"""Identification and verification on stored templates."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Protocol

import numpy as np

from core.arrays import Floats, Ints
from core.scoring.calibration import Calibration
from core.scoring.conditions import is_unusable
from core.scoring.scorer import CODED_FACES, Scorer
from core.scoring.template import Templates
from core.scoring.thresholds import Candidate, K, score_of_evidence


class Described(Protocol):
    @property
    def template(self) -> Templates: ...


@dataclass(frozen=True, eq=False)
class Matcher:
    classifier: Scorer
    calibration: Calibration

    def identify(
        self,
        probe: Described,
        templates: Sequence[bytes],
        subjects: Sequence[K],
        gallery_faces: int,
    ) -> list[Candidate[K]]:
        """Every subject on a shortlist, best first, each with the score of their best face.

        The shortlist holds the probe's nearest of `gallery_faces` faces.
        """
        if not templates:
            return []
        numbers: dict[K, int] = {}
        owners = np.array([numbers.setdefault(subject, len(numbers)) for subject in subjects])
        scores = self.scores(probe.template, self.read(templates), owners, gallery_faces)
        best: dict[K, float] = {}
        for face in np.argsort(-scores, kind="stable").tolist():
            best.setdefault(subjects[face], float(scores[face]))
        return [Candidate(subject, score) for subject, score in best.items()]

    def verify(self, probe: Described, templates: Sequence[bytes]) -> float:
        """The score against one subject, whose only rivals are the background atoms."""
        return self.identify(probe, templates, [None] * len(templates), len(templates))[0].score

    def resemblance(self, probes: Templates, references: Templates) -> Floats:
        """(probes, references): -log10 of the share of strangers who are as alike as each pair.

        It takes one matrix product, and makes no allowance for a shared camera. So it can show
        that two faces are not one person's, and must not be used to give a name.
        """
        table = self.classifier.similarities(probes, references)
        standardised = self.calibration.standardised(
            table, probes.conditions, references.conditions
        )
        return self.calibration.evidence(standardised)

    @property
    def least_genuine_resemblance(self) -> float:
        """The `resemblance` that all but about one in a hundred genuine pairs reach."""
        return 1.6

    def read(self, templates: Sequence[bytes]) -> Templates:
        views, dimension = 1 + self.classifier.twins, self.classifier.background.shape[1]
        return Templates.of_templates(templates, views, dimension, len(self.calibration.shifts))

    def scores(
        self, probe: Templates, gallery: Templates, subjects: Ints, gallery_faces: int
    ) -> Floats:
        """One probe's calibrated score against each face."""
        raw, classes = self.classifier.scores(probe, gallery, subjects)
        levels = self.calibration.standardised(raw, probe.conditions, gallery.conditions)[0]
        best = levels.argmax()
        kin = (subjects == subjects[best]) | (classes == classes[best]) & (classes < CODED_FACES)
        excess = self.calibration.excess(levels[~kin], gallery_faces - int(kin.sum()))
        evidence = self.calibration.evidence(levels - excess)
        # Candidates keep their order, but none reaches even an error rate of 1 in 2.
        hopeless = is_unusable(probe.conditions) | is_unusable(gallery.conditions)
        return score_of_evidence(np.where(hopeless, 0.3 * evidence / (1 + evidence), evidence))
