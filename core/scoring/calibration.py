"""From raw scores to evidence: minus the logarithm of the share of impostors who score as high."""

from dataclasses import dataclass

import numpy as np

from core.arrays import Floats
from core.scoring.conditions import FIRST_OCCLUSION

COHORT = 24
"""How many of a probe's runners-up show whether a gallery's people look alike."""
PRIOR_WEIGHT = 2
"""As how many runners-up the prior counts."""


@dataclass(frozen=True, eq=False)
class Calibration:
    """Impostor scores follow one curve, shifted and stretched for each pair of conditions."""

    shifts: Floats
    stretches: Floats
    """Both (probe's state, reference's state). The states are clear, poor, then each cover."""
    knots: Floats
    evidences: Floats
    """Both (k,) and rising: the curve for two clear faces."""
    pairs: int
    """How many pairs of different people the curve rests on."""
    prior: float = 0.0
    """The excess assumed until a gallery's own faces show it.

    Photos from one source share a look. The projection takes off that of the training photos,
    so strangers anywhere else score higher than strangers did in training.
    """
    floor: float = 0.0
    """The least excess of any gallery, for features that match the camera as much as the face."""

    def standardised(self, scores: Floats, probes: Floats, references: Floats) -> Floats:
        """(probes, references) scores as two clear faces would get them, given the conditions."""
        left, right = states(probes), states(references).T
        stretch = np.maximum(left @ self.stretches @ right, self.stretches.min())
        return np.asarray((scores - left @ self.shifts @ right) / stretch)

    def evidence(self, standardised: Floats) -> Floats:
        return np.interp(standardised, self.knots, self.evidences)

    def level(self, evidence: Floats) -> Floats:
        """The standardised score that gives this evidence."""
        return np.interp(evidence, self.evidences, self.knots)

    def excess(self, runners_up: Floats, among: int) -> float:
        """How much higher than usual a probe scores against people who are not it.

        The k-th best of n unrelated faces should have the evidence log(n / k). Where a gallery's
        people look alike, all runners-up score higher than that, and so does a stranger's best.
        """
        best = np.sort(runners_up)[::-1][:COHORT]
        ranks = np.arange(1, len(best) + 1)
        expected = self.level(np.log10((max(among, len(best)) + 1) / ranks))
        total = float((best - expected).sum()) + PRIOR_WEIGHT * self.prior
        return max(total / (len(best) + PRIOR_WEIGHT), self.floor)

    @property
    def margin(self) -> float:
        """The excess where there are no runners-up, as when two photos are compared."""
        return max(self.prior, self.floor)


def states(conditions: Floats) -> Floats:
    """Weights that sum to one. Two conditions at once add up, at the cost of the clear state."""
    weights = conditions.copy()
    weights[:, 1] = conditions[:, 0]
    weights[:, 0] = 1 - conditions[:, 0] - conditions[:, FIRST_OCCLUSION:].sum(axis=1)
    return weights
