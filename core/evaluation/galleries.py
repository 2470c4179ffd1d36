"""Identification against many random galleries, with one photo of each enrolled person."""

from collections.abc import Iterator

import numpy as np
from numpy.random import Generator

from core.arrays import Ints
from core.evaluation.attempts import Attempts
from core.evaluation.decisions import identify
from core.evaluation.face_sets import FaceSet
from core.scoring.matcher import Matcher

OTHERS = 100
"""How many people from another data set are enrolled beside one person from the camera."""


def gallery_count(probes: int) -> int:
    """Returns how many galleries to draw: more for few probes, as each gives few attempts."""
    return int(np.clip(8000 // probes, 20, 100))


def with_some_enrolled(
    matcher: Matcher,
    probes: FaceSet,
    references: FaceSet,
    size: int,
    count: int,
    among: FaceSet | None = None,
) -> Attempts:
    """Identifies against `count` galleries of `size` people, probing with every other photo.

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
    """Identifies against `count` galleries of everyone, by `as_members_and_strangers`."""
    rng, parts = np.random.default_rng(0), []
    people = len(np.unique(references.people))
    for _, rows in zip(range(count), _galleries(references, people, rng), strict=False):
        parts.append(as_members_and_strangers(matcher, probes, references[rows]))
    return Attempts.joined(parts)


def as_members_and_strangers(matcher: Matcher, probes: FaceSet, gallery: FaceSet) -> Attempts:
    """Tries members' other photos, then every face as a stranger with its person left out."""
    members = np.isin(probes.people, gallery.people) & ~np.isin(probes.paths, gallery.paths)
    strangers = identify(matcher, probes[probes.found], gallery, as_strangers=True, screened=True)
    return Attempts.joined([identify(matcher, probes[members], gallery), strangers])


def _galleries(references: FaceSet, size: int, rng: Generator) -> Iterator[Ints]:
    """Yields galleries endlessly, as rows of `references`. All are enrolled about as often."""
    photos = [np.flatnonzero(references.people == one) for one in np.unique(references.people)]
    while True:
        dealt = rng.permutation([rng.choice(rows) for rows in photos])
        yield from dealt[: len(dealt) // size * size].reshape(-1, size)
