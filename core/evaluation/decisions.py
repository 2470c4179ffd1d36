"""Identification and verification of whole sets, by the service's matcher at default settings."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from core.arrays import Bools, Floats, Ints
from core.evaluation.attempts import Attempts, Verifications
from core.evaluation.face_sets import FaceSet
from core.evaluation.screening import likeliest_first, may_reach
from core.scoring.matcher import Matcher
from core.scoring.thresholds import (
    DEFAULT_FALSE_MATCH_RATE,
    DEFAULT_FALSE_NAME_RATE,
    SHORTLIST,
    identify_threshold,
    verify_threshold,
)

VERIFY_THRESHOLD = verify_threshold(DEFAULT_FALSE_MATCH_RATE)
MOST_GENUINE_PAIRS = 3000
"""Of more than this, a seeded sample is verified."""

_RUN = 250
"""Impostor pairs are scored from the likeliest down, until this many in a row are refused."""
_PAIRS_AT_ONCE = 10**6


def shortlists(
    probes: FaceSet, gallery: FaceSet, as_strangers: bool = False
) -> Iterator[tuple[int, Ints, Ints, int]]:
    """For each probe with a face: its row, and the rows and subjects of the faces nearest to it.

    The last number is how many faces were searched. `as_strangers` hides the probe's own person.
    """
    vectors = np.ascontiguousarray(gallery.references.vectors[:, 0])
    subjects = np.unique(gallery.people, return_inverse=True)[1]
    for row in np.flatnonzero(probes.found).tolist():
        others = gallery.people != probes.people[row] if as_strangers else True
        faces = np.flatnonzero(gallery.found & others)
        if enrolled := len(faces):
            if enrolled > SHORTLIST:
                alike = (vectors @ probes.probes.vectors[row, 0])[faces]
                faces = faces[np.argpartition(-alike, SHORTLIST)[:SHORTLIST]]
            yield row, faces, subjects[faces], enrolled


def identify(
    matcher: Matcher,
    probes: FaceSet,
    gallery: FaceSet,
    *,
    as_strangers: bool = False,
    screened: bool = False,
) -> Attempts:
    """`as_strangers` leaves each probe's own person out of the gallery.

    `screened` leaves unscored the strangers who cannot be named, and changes no decision.
    """
    wanted = probes.found
    if screened:
        mated = np.isin(probes.people, gallery.people) & (not as_strangers)
        rivals = (probes.people[:, None] != gallery.people) & gallery.found
        possible = may_reach(matcher, probes.probes, gallery.references, VERIFY_THRESHOLD)
        wanted = wanted & (mated | probes.usable & (possible & rivals).any(axis=1))
    first, (scores, unadjusted) = np.zeros(len(probes), int), np.full((2, len(probes)), -np.inf)
    thresholds = np.ones(len(probes))
    searches = shortlists(replace(probes, found=wanted), gallery, as_strangers)
    for row, faces, subjects, enrolled in searches:
        probe = probes.probes[row : row + 1]
        scored = matcher.score(probe, gallery.references[faces], subjects, enrolled)
        best = scored.scores.argmax()
        first[row], scores[row] = faces[best], scored.scores[best]
        unadjusted[row] = scored.unadjusted[best]
        thresholds[row] = identify_threshold(
            DEFAULT_FALSE_NAME_RATE, DEFAULT_FALSE_MATCH_RATE, enrolled
        )
    attempts = Attempts.of(
        probes, gallery, first, scores, *_decided(scores, unadjusted, thresholds)
    )
    return replace(attempts, own_paths=np.full(len(probes), "")) if as_strangers else attempts


def verify(matcher: Matcher, probes: FaceSet, references: FaceSet, pairs: Ints) -> Attempts:
    """Each (probe's row, reference's row) of `pairs`, as two photos are verified."""
    scores, unadjusted = np.full((2, len(pairs)), -np.inf)
    for index, (row, column) in enumerate(pairs.tolist()):
        if probes.found[row] and references.found[column]:
            pair = probes.probes[row : row + 1], references.references[column : column + 1]
            scored = matcher.score(*pair, np.zeros(1, int), 1)
            scores[index], unadjusted[index] = scored.scores[0], scored.unadjusted[0]
    decided = _decided(scores, unadjusted, VERIFY_THRESHOLD)
    return Attempts.of(probes[pairs[:, 0]], references, pairs[:, 1], scores, *decided)


def verify_all(matcher: Matcher, probes: FaceSet, references: FaceSet) -> Verifications:
    """Every probe against every other photo. Impostor pairs count if both faces were found."""
    genuine, matches, compared = [], [], []
    step = max(_PAIRS_AT_ONCE // len(references), 1)
    for start in range(0, len(probes), step):
        some = probes[np.arange(len(probes))[start : start + step]]
        same = some.people[:, None] == references.people
        pairs = np.argwhere(same)
        pairs = pairs[some.paths[pairs[:, 0]] != references.paths[pairs[:, 1]]]
        genuine.append(pairs + np.array([start, 0]))
        impostors = ~same & np.outer(some.found, references.found)
        compared.append(impostors.sum(axis=1))
        # Unusable faces are very alike and never match, so they must not end the search.
        usable = impostors & np.outer(some.usable, references.usable)
        ranked = likeliest_first(matcher, some.probes, references.references, usable)
        for first in range(0, len(ranked) or 1, _RUN):
            run = verify(matcher, some, references, ranked[first : first + _RUN])
            matches.append(run[run.accepted])
            if not run.accepted.any():
                break
    sample = np.random.default_rng(0).permutation(np.vstack(genuine))[:MOST_GENUINE_PAIRS]
    return Verifications(
        verify(matcher, probes, references, sample),
        Attempts.joined(matches),
        probes.people,
        np.concatenate(compared),
    )


def verify_claims(matcher: Matcher, probes: FaceSet, gallery: FaceSet) -> Verifications:
    """Each probe claims to be each of the enrolled, with the others as its cohort."""
    table = np.full((len(probes), len(gallery)), -np.inf, np.float32)
    for row, faces, subjects, enrolled in shortlists(probes, gallery):
        probe = probes.probes[row : row + 1]
        table[row, faces] = matcher.score(
            probe, gallery.references[faces], subjects, enrolled
        ).scores

    def attempts(chosen: Bools) -> Attempts:
        rows, columns = chosen.nonzero()
        scores = table[chosen]
        return Attempts.of(probes[rows], gallery, columns, scores, scores >= VERIFY_THRESHOLD)

    same = probes.people[:, None] == gallery.people
    impostors = ~same & np.outer(probes.found, gallery.found)
    matches = attempts(impostors & (table >= VERIFY_THRESHOLD))
    return Verifications(attempts(same), matches, probes.people, impostors.sum(axis=1))


def _decided(scores: Floats, unadjusted: Floats, threshold: Floats | float) -> tuple[Bools, Bools]:
    """Accepted, and withheld."""
    return scores >= threshold, (scores < threshold) & (unadjusted >= threshold)
