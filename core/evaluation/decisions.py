"""Identification and verification over `FaceSet`, scored by the service's own matcher."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from core.arrays import Bools, Floats, Ints
from core.evaluation.face_sets import FaceSet
from core.scoring.matcher import Matcher
from core.scoring.thresholds import SHORTLIST

STRANGERS_NAMED = 0.02
"""Misses are counted at the threshold that names this share of strangers."""


@dataclass(frozen=True, eq=False)
class Answers:
    """Each probe's first candidate. A probe with no face scores minus infinity."""

    scores: Floats
    right: Bools
    mated: Bools

    @classmethod
    def of_table(cls, table: Floats, probes: FaceSet, gallery: FaceSet) -> "Answers":
        """From a score for each probe and gallery photo."""
        return cls(
            table.max(axis=1),
            gallery.people[table.argmax(axis=1)] == probes.people,
            np.isin(probes.people, gallery.people),
        )

    @property
    def genuine(self) -> Floats:
        return np.where(self.right, self.scores, -np.inf)[self.mated]

    @property
    def strangers(self) -> Floats:
        return self.scores[~self.mated]

    def misses(self) -> Bools:
        threshold = np.sort(self.strangers)[::-1][int(STRANGERS_NAMED * len(self.strangers))]
        return self.genuine <= float(threshold)


def shortlists(probes: FaceSet, gallery: FaceSet) -> Iterator[tuple[int, Ints, Ints]]:
    """For each probe with a face: its row, the gallery's rows nearest to it, and their subjects."""
    enrolled = np.flatnonzero(gallery.found)
    vectors = gallery.references.vectors[enrolled, 0]
    subjects = np.unique(gallery.people, return_inverse=True)[1]
    for row in np.flatnonzero(probes.found & (len(enrolled) > 0)).tolist():
        alike = vectors @ probes.probes.vectors[row, 0]
        faces = enrolled[np.argpartition(-alike, min(SHORTLIST, len(alike)) - 1)[:SHORTLIST]]
        yield row, faces, subjects[faces]


def shortlist_scores(matcher: Matcher, probes: FaceSet, gallery: FaceSet) -> Floats:
    """(probes, gallery) as the service scores them. Minus infinity off a probe's shortlist."""
    table, enrolled = np.full((len(probes), len(gallery)), -np.inf), int(gallery.found.sum())
    for row, faces, subjects in shortlists(probes, gallery):
        probe, references = probes.probes[row : row + 1], gallery.references[faces]
        table[row, faces] = matcher.score(probe, references, subjects, enrolled).scores
    return table


def identify(matcher: Matcher, probes: FaceSet, gallery: FaceSet) -> Answers:
    return Answers.of_table(shortlist_scores(matcher, probes, gallery), probes, gallery)


def verify(matcher: Matcher, probes: FaceSet, references: FaceSet, pairs: Ints) -> Floats:
    """The score of each (probe's row, reference's row) of `pairs`."""
    scores, subject = np.full(len(pairs), -np.inf), np.zeros(1, int)
    for index, (row, column) in enumerate(pairs):
        if probes.found[row] and references.found[column]:
            pair = probes.probes[row : row + 1], references.references[column : column + 1]
            scores[index] = matcher.score(*pair, subject, 1).scores[0]
    return scores


def false_matches(
    matcher: Matcher, probes: FaceSet, references: FaceSet, threshold: float
) -> tuple[int, int]:
    """How many pairs of different people verify, and how many such pairs have both faces found.

    Pairs are scored in full from the most similar down, until a long run has no match in it.
    """
    left, right = probes.probes, references.references
    table = matcher.scorer.similarities(left, right)
    table = matcher.calibration.standardised(table, left.conditions, right.conditions)
    compared = (probes.people[:, None] != references.people) & np.outer(
        probes.found, references.found
    )
    pairs = np.argwhere(compared)[np.argsort(-table[compared])]
    matches, run = 0, 1000
    for start in range(0, len(pairs), run):
        more = int(
            (verify(matcher, probes, references, pairs[start : start + run]) >= threshold).sum()
        )
        if not more:
            break
        matches += more
    return matches, len(pairs)
