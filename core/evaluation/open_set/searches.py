"""Identification and verification over `Shots`, scored by the service's own matcher."""

from dataclasses import dataclass, replace

import numpy as np

from core.arrays import Bools, Floats, Ints
from core.evaluation.open_set.shots import Shots
from core.scoring.matcher import Matcher
from core.scoring.scorer import Scorer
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
    def of_table(cls, table: Floats, found: Bools, probes: Shots, gallery: Shots) -> "Answers":
        """From a score for each probe and gallery photo."""
        return cls(
            np.where(found, table.max(axis=1), -np.inf),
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


def shortlist_scores(matcher: Matcher, probes: Shots, gallery: Shots) -> Floats:
    """(probes, gallery) as the service scores them. Minus infinity off a probe's shortlist."""
    enrolled, columns = gallery[gallery.found], np.flatnonzero(gallery.found)
    subjects = np.unique(enrolled.people, return_inverse=True)[1]
    table = np.full((len(probes), len(gallery)), -np.inf)
    for row in np.flatnonzero(probes.found & (len(enrolled) > 0)).tolist():
        probe, faces = probes.probes[row : row + 1], _shortlist(probes, row, enrolled)
        found = matcher.scores(probe, enrolled.references[faces], subjects[faces], len(enrolled))
        table[row, columns[faces]] = found
    return table


def identify(matcher: Matcher, probes: Shots, gallery: Shots) -> Answers:
    table = shortlist_scores(matcher, probes, gallery)
    return Answers.of_table(table, probes.found, probes, gallery)


def sparse_table(classifier: Scorer, probes: Shots, gallery: Shots) -> Floats:
    """Scores after sparse coding and before any normalisation."""
    plain = replace(classifier, weights=replace(classifier.weights, crowding=0))
    subjects = np.unique(gallery.people, return_inverse=True)[1]
    table = np.full((len(probes), len(gallery)), -np.inf, np.float32)
    for row in np.flatnonzero(probes.found).tolist():
        probe, faces = probes.probes[row : row + 1], _shortlist(probes, row, gallery)
        table[row, faces] = plain.scores(probe, gallery.references[faces], subjects[faces])[0]
    return table


def verify(matcher: Matcher, probes: Shots, references: Shots, pairs: Ints) -> Floats:
    """The score of each (probe's row, reference's row) of `pairs`."""
    scores, subject = np.full(len(pairs), -np.inf), np.zeros(1, int)
    for index, (row, column) in enumerate(pairs):
        if probes.found[row] and references.found[column]:
            pair = probes.probes[row : row + 1], references.references[column : column + 1]
            scores[index] = matcher.scores(*pair, subject, 1)[0]
    return scores


def false_matches(
    matcher: Matcher, probes: Shots, references: Shots, threshold: float
) -> tuple[int, int]:
    """How many pairs of different people verify, and how many such pairs have both faces found.

    Pairs are scored in full from the most similar down, until a long run has no match in it.
    """
    left, right = probes.probes, references.references
    table = matcher.classifier.similarities(left, right)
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


def _shortlist(probes: Shots, row: int, gallery: Shots) -> Ints:
    alike = gallery.references.vectors[:, 0] @ probes.probes.vectors[row, 0]
    return np.argpartition(-alike, min(SHORTLIST, len(alike)) - 1)[:SHORTLIST]
