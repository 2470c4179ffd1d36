"""Compares a newly trained model with the packaged one, on people left out of training."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
from scipy.stats import binomtest

from core.arrays import Bools
from core.data.reader import Reader, first_of_each
from core.data.samples import CLEAR, Sample, by_person
from core.evaluation.attempts import Attempts, Verifications
from core.evaluation.decisions import verify_all
from core.evaluation.face_sets import FaceReader, FaceSet
from core.evaluation.galleries import as_members_and_strangers
from core.pipeline.engine import Engine

PHOTOS_PER_PERSON = 6
CHANCE = 0.025
"""The significance level for a lead in either figure: rank-one rate, or probes rightly named."""

_CONDITIONS = {CLEAR: "clear", "mask": "masked"}


@dataclass(frozen=True, eq=False)
class Measured:
    identified: dict[str, Attempts]
    """The identification attempts in each condition."""
    verified: Verifications


def compare_models(reader: Reader, new: Engine, packaged: Engine, samples: Sequence[Sample]) -> str:
    """Returns a few lines of text that compare the models and end by saying which to use."""
    photos = first_of_each(
        [replace(s, condition=CLEAR) for s in _clear_first(samples)], PHOTOS_PER_PERSON
    )
    results = {
        "new": _measured(FaceReader(reader, new), photos),
        "packaged": _measured(FaceReader(reader, packaged), photos),
    }
    lines = [
        f"The new model and the packaged {packaged.model.pipeline}, on {len(by_person(photos))} "
        "people left out of training, with one photo each enrolled. In percent (95% interval):"
    ]

    def line(title: str, figures: Sequence[object]) -> None:
        sides = (
            f"{name} {figure or 'none'}" for name, figure in zip(results, figures, strict=True)
        )
        lines.append(f"  {title}: {', '.join(sides)}")

    for condition, word in _CONDITIONS.items():
        both = [result.identified[condition] for result in results.values()]
        line(f"Ranked first, {word}", [one.rank_one() for one in both])
        line(f"Named at default settings, {word}", [one.rightly_named() for one in both])
    pooled = [Attempts.joined(result.identified.values()) for result in results.values()]
    line("Strangers named", [one.strangers_named() for one in pooled])
    line("Impostors verified", [one.verified.false_match_rate() for one in results.values()])
    return "\n".join([*lines, verdict(*results.values())])


def verdict(new: Measured, packaged: Measured) -> str:
    """Says which model to use. Both must have been given the same photos in the same order."""
    ours, theirs = (Attempts.joined(side.identified.values()) for side in (new, packaged))
    people = np.unique(ours.mated.people, return_inverse=True)[1]

    def lead(hits: Bools, rival_hits: Bools) -> tuple[int, float]:
        """Returns the lead in probes, and its p-value by a sign test over people."""
        gains = np.bincount(people, hits.astype(int) - rival_hits)
        wins, losses = int((gains > 0).sum()), int((gains < 0).sum())
        chance = binomtest(wins, wins + losses, alternative="greater").pvalue if wins else 1
        return int(gains.sum()), chance

    a, b = ours.mated, theirs.mated
    leads, chances = zip(
        lead(a.right, b.right), lead(a.right & a.accepted, b.right & b.accepted), strict=True
    )
    if min(leads) < 0 or min(chances) > CHANCE:
        return "Use the packaged model: on these people the new one is not better beyond chance."
    more_names = (ours.accepted & ~ours.right).sum() > (theirs.accepted & ~theirs.right).sum()
    if more_names or len(new.verified.false_matches) > len(packaged.verified.false_matches):
        return "Use the packaged model: the new one recognises more, but accepts more impostors."
    return "Use the new model: it is better beyond chance, and accepts no more impostors."


def _clear_first(samples: Sequence[Sample]) -> list[Sample]:
    return sorted(samples, key=lambda sample: sample.condition != CLEAR)


def _measured(read: FaceReader, photos: Sequence[Sample]) -> Measured:
    """Measures one model. Each person's first photo is enrolled, so both models get the same."""
    firsts = first_of_each(photos, 1)
    gallery = read.read(firsts, "Comparing: enrolling", as_references=True)
    clear = read.read([one for one in photos if one not in firsts], "Comparing: probes")
    probes = [read.altered(clear, condition) for condition in _CONDITIONS]
    matcher = read.engine.matcher
    identified = (as_members_and_strangers(matcher, faces, gallery) for faces in probes)
    return Measured(
        dict(zip(_CONDITIONS, identified, strict=True)),
        verify_all(matcher, FaceSet.joined(probes), gallery),
    )
