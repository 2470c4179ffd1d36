"""Splits photos into a training set, a gallery and probes."""

from collections.abc import Sequence
from dataclasses import dataclass
from statistics import median
from typing import TypeVar

import numpy as np
from numpy.random import Generator

from core.data.samples import CLEAR, Role, Sample, by_person
from core.errors import DataError
from core.evaluation.paper.feature_rows import FeatureRows, Variant
from core.training.augment.occlusions import KINDS

OCCLUSION_PAIRS = 200
"""The most pairs that one kind of occlusion is learned from."""

T = TypeVar("T")
Occlusions = dict[str, list[tuple[Variant, Variant]]]
"""For each kind of occlusion, pairs of an occluded and a clear variant of one person."""


@dataclass(frozen=True)
class Split:
    train: list[Variant]
    gallery: list[Variant]
    probes: list[Variant]
    occlusions: Occlusions

    @property
    def variants(self) -> list[Variant]:
        return [*self.train, *self.gallery, *self.probes, *variants_of(self.occlusions)]


@dataclass(frozen=True)
class Plan:
    train_photos: int | None = None
    """Training photos per person, if no roles are given. By default half the median, up to 5."""
    splits: int = 10
    probes: int | None = None
    """The most probe photos in a split, drawn at random."""
    drawn: Sequence[str] | None = None
    """The occlusions to draw: by default mask and sunglasses, or none if photos have conditions."""


def make_splits(samples: Sequence[Sample], plan: Plan) -> list[Split]:
    """Returns the one split that the samples' roles give, or random splits if they have none."""
    labelled = any(sample.condition != CLEAR for sample in samples)
    drawn = plan.drawn if plan.drawn is not None else () if labelled else ("mask", "sunglasses")
    if unknown := set(drawn) - set(KINDS):
        raise DataError(f"Cannot draw {min(unknown)!r}. Choose from: {', '.join(KINDS)}.")
    rng = np.random.default_rng(0)

    def split(
        train: list[Sample], gallery: list[Sample], probes: list[Sample], occlusions: Occlusions
    ) -> Split:
        chosen = at_most(probes, plan.probes, rng)
        occluded = [
            Variant(s, kind)
            for kind in dict.fromkeys(drawn)
            for s in chosen
            if s.condition == CLEAR
        ]
        plain = ([Variant(sample) for sample in group] for group in (train, gallery, chosen))
        return Split(next(plain), next(plain), next(plain) + occluded, occlusions)

    if any(sample.role for sample in samples):
        train, gallery, probes = _by_role(samples)
        return [split(train, gallery, probes, occlusion_pairs(train, drawn))]

    people = by_person(samples)
    usual = median([len(photos) for photos in people.values() if len(photos) > 1] or [2])
    count = plan.train_photos or min(int(usual) // 2, 5)
    tested = [photos for photos in people.values() if len(photos) > count]
    if len(tested) < 2:
        raise DataError(
            f"To train on {count} of each person's photos and test on the rest, at least two "
            f"people need {count + 1} or more. Add photos, or lower --train-photos."
        )
    # As in the paper, occlusions are learned from the people who have too few photos to be tested.
    spare = [sample for photos in people.values() if len(photos) <= count for sample in photos]
    splits = []
    for _ in range(plan.splits):
        shuffled = [[photos[i] for i in rng.permutation(len(photos))] for photos in tested]
        train = [sample for photos in shuffled for sample in photos[:count]]
        probes = [sample for photos in shuffled for sample in photos[count:]]
        teachers = spare if len(spare) >= OCCLUSION_PAIRS and not labelled else spare + train
        splits.append(split(train, train, probes, occlusion_pairs(teachers, drawn)))
    return splits


def occlusion_pairs(samples: Sequence[Sample], drawn: Sequence[str]) -> Occlusions:
    """Pairs real and `drawn` occlusions, by kind, with a clear photo of the same person."""
    clear = [sample for sample in samples if sample.condition == CLEAR]
    natural = {sample.person: sample for sample in reversed(clear)}
    pairs = [(Variant(sample, kind), Variant(sample)) for kind in drawn for sample in clear] + [
        (Variant(sample), Variant(natural[sample.person]))
        for sample in samples
        if sample.condition != CLEAR and sample.person in natural
    ]
    kinds: Occlusions = {}
    for pair in pairs:
        kinds.setdefault(pair[0].condition, []).append(pair)
    return {
        kind: at_most(found, OCCLUSION_PAIRS, np.random.default_rng(0))
        for kind, found in kinds.items()
    }


def usable_pairs(occlusions: Occlusions, described: FeatureRows) -> Occlusions:
    usable = {
        kind: [pair for pair in pairs if len(described.usable(pair)) == 2]
        for kind, pairs in occlusions.items()
    }
    return {kind: pairs for kind, pairs in usable.items() if pairs}


def variants_of(occlusions: Occlusions) -> list[Variant]:
    return [variant for pairs in occlusions.values() for pair in pairs for variant in pair]


def at_most(items: Sequence[T], most: int | None, rng: Generator) -> list[T]:
    """Returns at most `most` of the items, chosen at random and kept in their order."""
    return [items[index] for index in np.sort(rng.permutation(len(items))[:most])]


def _by_role(samples: Sequence[Sample]) -> tuple[list[Sample], list[Sample], list[Sample]]:
    train, gallery, probes = ([s for s in samples if s.role == role] for role in Role)
    train, gallery = train or gallery, gallery or train
    enrolled = {sample.person for sample in gallery}
    if len(enrolled) < 2 or not any(probe.person in enrolled for probe in probes):
        raise DataError(
            "The manifest needs gallery rows for at least two people, and a probe row for at "
            "least one of them."
        )
    seen = {sample.path for sample in train + gallery}
    if leaked := next((probe for probe in probes if probe.path in seen), None):
        raise DataError(
            f"{leaked.path} is a probe and is also trained on or enrolled, which would flatter "
            "the result. Remove one of its rows."
        )
    return train, gallery, probes
