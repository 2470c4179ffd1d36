"""The identification results of each split, and the tables and charts that summarise them."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from core.arrays import Floats, Ints
from core.evaluation.curves import cmc, det, ranks
from core.evaluation.estimates import Estimate
from core.evaluation.reports.report import Chart, det_chart

LAST_RANK = 50

_IMPOSTORS = 100_000
"""About the most impostor scores that are kept from one split."""


@dataclass(frozen=True, eq=False)
class Outcome:
    places: Floats
    """The right person's rank for each mated probe. It is infinite if it was never scored."""
    genuine: Floats
    impostor: Floats
    people: int

    @classmethod
    def of(cls, scores: Floats, truth: Ints, failures: int = 0) -> "Outcome":
        """Builds the outcome from (probes, people) scores. A stranger's `truth` is -1.

        `failures` are further probes whose own photo, or every enrolled one, could not be used.
        """
        mated = truth >= 0
        own = truth[:, None] == np.arange(scores.shape[1])
        impostor = scores[~own]
        return cls(
            np.append(ranks(scores[mated], truth[mated]), np.full(failures, np.inf)),
            np.append(scores[own], np.full(failures, -np.inf)),
            np.random.default_rng(0).permutation(impostor)[:_IMPOSTORS].copy(),
            scores.shape[1],
        )


def accuracy(outcomes: Sequence[Outcome]) -> Estimate | None:
    """Returns the rank-one rate, with an interval over the splits (over probes if only one)."""
    hits = [outcome.places == 1 for outcome in outcomes if len(outcome.places)]
    shares = [float(split.mean()) for split in hits]
    return Estimate.of_runs(shares, sum(map(len, hits))) if hits else None


def curves(methods: Mapping[str, Sequence[Outcome]], subject: str) -> list[Chart]:
    """The CMC and the DET of each method over all splits, if there are mated probes."""
    matches, errors = {}, {}
    for name, outcomes in methods.items():
        places, genuine, impostor = (
            np.concatenate([getattr(outcome, field) for outcome in outcomes])
            for field in ("places", "genuine", "impostor")
        )
        if not len(places) or not len(impostor):
            return []
        matches[name] = cmc(places, min(outcomes[0].people, LAST_RANK))
        errors[name] = det(genuine, impostor)
    return [
        Chart(f"CMC: {subject}", "Rank", "Probes identified", matches),
        det_chart(f"DET: {subject}", errors),
    ]


def dimensions(most: int) -> list[int]:
    """Returns the log-spaced dimensions, up to `most`, at which accuracy is measured."""
    return sorted(set(np.geomspace(1, most, 16).round().astype(int).tolist()))


def dimension_chart(splits: Mapping[str, Sequence[Mapping[int, float]]], note: str) -> Chart:
    """Charts mean accuracy against dimension, from each method's figures in each split."""
    lines = {}
    for name, measured in splits.items():
        sizes = sorted(set.intersection(*(set(split) for split in measured)))
        shares = [np.mean([split[size] for split in measured]) for size in sizes]
        lines[name] = np.array(sizes, float), np.array(shares)
    return Chart("Accuracy against dimension", "Dimension", "Accuracy", lines, "log-x", note)
