"""Identification and verification of whole sets, by the service's decision at default settings."""

from collections.abc import Iterator, Mapping
from dataclasses import replace

import numpy as np

from core.arrays import Bools, Ints
from core.evaluation.attempts import Attempts, Verifications
from core.evaluation.face_sets import FaceSet
from core.evaluation.screening import likeliest_first, may_reach
from core.pipeline.decision import Decision, decide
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
"""Where there are more genuine pairs than this, a seeded sample of them is verified."""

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
    first, decisions = np.zeros(len(probes), int), {}
    searches = shortlists(replace(probes, found=wanted), gallery, as_strangers)
    for row, faces, subjects, enrolled in searches:
        probe = probes.probe(row)
        scored = matcher.score(
            probe.template, gallery.references[faces], subjects.tolist(), enrolled
        )
        best = int(np.argmax([candidate.score for candidate in scored]))
        threshold = identify_threshold(DEFAULT_FALSE_NAME_RATE, DEFAULT_FALSE_MATCH_RATE, enrolled)
        first[row], decisions[row] = faces[best], decide(probe, [scored[best]], threshold)
    attempts = _attempts(probes, gallery, first, decisions)
    return replace(attempts, own_paths=np.full(len(probes), "")) if as_strangers else attempts


def verify(matcher: Matcher, probes: FaceSet, references: FaceSet, pairs: Ints) -> Attempts:
    """Verifies each pair of photos. A row of `pairs` holds a probe's row and a reference's."""
    decisions = {}
    for index, (row, column) in enumerate(pairs.tolist()):
        if probes.found[row] and references.found[column]:
            probe, reference = probes.probe(row), references.references[column : column + 1]
            scored = matcher.score(probe.template, reference, [0], 1)
            decisions[index] = decide(probe, scored, VERIFY_THRESHOLD)
    return _attempts(probes[pairs[:, 0]], references, pairs[:, 1], decisions)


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
    accepted = np.zeros(table.shape, bool)
    for row, faces, subjects, enrolled in shortlists(probes, gallery):
        probe = probes.probe(row)
        claims = matcher.score(
            probe.template, gallery.references[faces], subjects.tolist(), enrolled
        )
        table[row, faces] = [claim.score for claim in claims]
        accepted[row, faces] = [bool(decide(probe, [c], VERIFY_THRESHOLD).match) for c in claims]

    def attempts(chosen: Bools) -> Attempts:
        rows, columns = chosen.nonzero()
        return Attempts.of(probes[rows], gallery, columns, table[chosen], accepted[chosen])

    same = probes.people[:, None] == gallery.people
    impostors = ~same & np.outer(probes.found, gallery.found)
    matches = attempts(impostors & accepted)
    return Verifications(attempts(same), matches, probes.people, impostors.sum(axis=1))


def _attempts(
    probes: FaceSet, gallery: FaceSet, first: Ints, decisions: Mapping[int, Decision[int]]
) -> Attempts:
    """`decisions` goes by the probe's row, and lacks the probes that were not scored."""
    scores = np.full(len(probes), -np.inf)
    accepted, withheld = np.zeros((2, len(probes)), bool)
    for row, decision in decisions.items():
        scores[row] = decision.candidates[0].score
        accepted[row], withheld[row] = bool(decision.match), bool(decision.withheld)
    return Attempts.of(probes, gallery, first, scores, accepted, withheld)
