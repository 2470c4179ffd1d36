"""Identification and verification: the scorer, then calibration, on stored templates."""

from collections.abc import Hashable, Sequence
from dataclasses import dataclass
from enum import StrEnum
from typing import Generic, NamedTuple, Protocol, TypeVar

import numpy as np

from core.arrays import Floats, Ints
from core.images.look import LOOK_LENGTH
from core.scoring.calibration import Calibration
from core.scoring.conditions import FIRST_OCCLUSION, is_unusable
from core.scoring.scorer import NOT_CODED, Scorer
from core.scoring.template import Templates
from core.scoring.thresholds import score_of_neg_log_fmr

K = TypeVar("K", bound=Hashable)


class Described(Protocol):
    @property
    def template(self) -> Templates: ...


class Withheld(StrEnum):
    """Why a face that is alike enough for photos in general is still not matched."""

    UNUSABLE = "One of the two faces shows too little for the model to vouch for a match."
    ONE_CAMERA = (
        "The faces are alike, but the model cannot vouch for a match: strangers are often as "
        "alike in photos that share this camera and light."
    )
    LOOK_ALIKES = (
        "The faces are alike, but the model cannot vouch for a match: this face also resembles "
        "many other people in the collection."
    )


_DOUBTS = np.array([Withheld.ONE_CAMERA, Withheld.LOOK_ALIKES, Withheld.UNUSABLE], object)


class Candidate(NamedTuple, Generic[K]):
    subject: K
    score: float
    unadjusted: float
    """The score if nothing spoke against the pair."""
    doubt: Withheld
    """What speaks against it most."""

    def withheld(self, threshold: float) -> Withheld | None:
        return self.doubt if self.score < threshold <= self.unadjusted else None


@dataclass(frozen=True, eq=False)
class Scored:
    """One probe against each face of a shortlist."""

    scores: Floats
    unadjusted: Floats
    doubts: list[Withheld]


@dataclass(frozen=True, eq=False)
class Matcher:
    scorer: Scorer
    calibration: Calibration
    views: int = 1
    """How many views a stored template has."""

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
        scored = self.score(probe.template, self.read(templates), owners, gallery_faces)
        scores, unadjusted = scored.scores.tolist(), scored.unadjusted.tolist()
        best: dict[K, int] = {}
        for face in (-scored.scores).argsort(kind="stable").tolist():
            best.setdefault(subjects[face], face)
        return [
            Candidate(who, scores[i], unadjusted[i], scored.doubts[i]) for who, i in best.items()
        ]

    def verify(self, probe: Described, templates: Sequence[bytes]) -> float:
        """The score against one subject, whose only rivals are the background atoms."""
        return self.identify(probe, templates, [None] * len(templates), len(templates))[0].score

    def score(
        self, probe: Templates, gallery: Templates, subjects: Ints, gallery_faces: int
    ) -> Scored:
        """One probe's calibrated score against each face.

        Each pair's level loses its camera margin. If the runners-up then still score higher than
        strangers should, every pair loses that cohort offset too; if lower, margins shrink.
        """
        calibration = self.calibration
        raw, (classes,) = self.scorer.scores(probe, gallery, subjects)
        (levels,) = calibration.standardised(raw, probe.conditions, gallery.conditions)
        (margins,), (kept,) = calibration.margin(probe, gallery)
        unusable = is_unusable(gallery.conditions)
        best = np.where(unusable, -np.inf, levels - margins).argmax()
        own = (subjects == subjects[best]) | (classes == classes[best]) & (classes != NOT_CODED)
        cohort = ~own & ~unusable
        others = gallery_faces - int((~cohort).sum())
        offset = calibration.cohort_offset((levels - margins)[cohort], others)
        rarity = calibration.neg_log_fmr(levels - np.maximum(margins + offset, kept))
        # With an unusable face, candidates keep their order but none reaches an FMR of 1 in 2.
        unusable |= is_unusable(probe.conditions)
        rarity = np.where(unusable, 0.3 * rarity / (1 + rarity), rarity)
        doubts = _DOUBTS[np.maximum(2 * unusable, offset > margins)].tolist()
        # The margin that every pair bears is part of the threshold, and no doubt about this one.
        unadjusted = calibration.neg_log_fmr(levels - calibration.margin.weights[0])
        return Scored(score_of_neg_log_fmr(rarity), score_of_neg_log_fmr(unadjusted), doubts)

    def resemblance(self, probes: Templates, references: Templates) -> Floats:
        """(probes, references): -log10 of the share of strangers who are as alike as each pair.

        It takes one matrix product, and makes no allowance for a shared camera. So it can show
        that two faces are not one person's, and must not be used to give a name.
        """
        table = self.scorer.similarities(probes, references)
        levels = self.calibration.standardised(table, probes.conditions, references.conditions)
        return self.calibration.neg_log_fmr(levels)

    @property
    def least_genuine_resemblance(self) -> float:
        """The `resemblance` that all but about one in fifty genuine pairs reach."""
        return self.calibration.least_genuine

    def read(self, templates: Sequence[bytes]) -> Templates:
        dimension, conditions = self.scorer.background.shape[1], len(self.calibration.shifts)
        return Templates.from_bytes(templates, self.views, dimension, conditions)

    def is_sound(self, template: bytes) -> bool:
        """Whether bytes from outside, such as an archive's, are a template of this model."""
        read = self.read([template])
        least = self.views * (read.vectors.shape[2] + 1) + FIRST_OCCLUSION
        return bool(
            least <= len(template) / 2 <= 2 * (least + LOOK_LENGTH) + read.conditions.size
            and np.allclose(np.linalg.norm(read.vectors, axis=2), 1, atol=0.02)
            and ((read.conditions >= 0) & (read.conditions <= 1)).all()
            and (np.isfinite(read.looks).all() or np.isnan(read.looks).all())
        )
