"""Identification against many seeded galleries, with one photo of each enrolled person."""

from collections.abc import Iterator

import numpy as np
from numpy.random import Generator

from core.arrays import Ints
from core.evaluation.attempts import Attempts
from core.evaluation.decisions import identify
from core.evaluation.face_sets import FaceSet
from core.scoring.matcher import Matcher

OTHERS = 100
"""How many people from elsewhere are enrolled beside one from the camera."""


def gallery_count(probes: int) -> int:
    """More galleries for a small set, where each gives few attempts."""
    return int(np.clip(8000 // probes, 20, 100))


def with_some_enrolled(
    matcher: Matcher,
    probes: FaceSet,
    references: FaceSet,
    size: int,
    count: int,
    among: FaceSet | None = None,
) -> Attempts:
    """`count` galleries of `size` people. Every photo that is not enrolled probes each of them.

    Each gallery also holds `OTHERS` of the faces in `among`.
    """
    rng, parts = np.random.default_rng(size), []
    for _, rows in zip(range(count), _galleries(references, size, rng), strict=False):
        gallery = references[rows]
        if among is not None:
            gallery = FaceSet.joined([gallery, among[rng.permutation(len(among))[:OTHERS]]])
        tried = ~np.isin(probes.paths, gallery.paths)
        tried &= probes.found | np.isin(probes.people, gallery.people)
        parts.append(identify(matcher, probes[tried], gallery, screened=True))
    return Attempts.joined(parts)


def with_all_enrolled(
    matcher: Matcher, probes: FaceSet, references: FaceSet, count: int
) -> Attempts:
    """`count` galleries of everyone. Strangers come from leaving out each probe's own person."""
    rng, parts = np.random.default_rng(0), []
    people = len(np.unique(references.people))
    for _, rows in zip(range(count), _galleries(references, people, rng), strict=False):
        parts.append(as_members_and_strangers(matcher, probes, references[rows]))
    return Attempts.joined(parts)


def as_members_and_strangers(matcher: Matcher, probes: FaceSet, gallery: FaceSet) -> Attempts:
    """The enrolled people's other photos as they are, and every face as a stranger's."""
    members = np.isin(probes.people, gallery.people) & ~np.isin(probes.paths, gallery.paths)
    strangers = identify(matcher, probes[probes.found], gallery, as_strangers=True, screened=True)
    return Attempts.joined([identify(matcher, probes[members], gallery), strangers])


def _galleries(references: FaceSet, size: int, rng: Generator) -> Iterator[Ints]:
    """Rows without end. People are dealt out in rounds, so all are enrolled about as often."""
    photos = [np.flatnonzero(references.people == one) for one in np.unique(references.people)]
    while True:
        dealt = rng.permutation([rng.choice(rows) for rows in photos])
        yield from dealt[: len(dealt) // size * size].reshape(-1, size)
