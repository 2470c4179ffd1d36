"""The outcome of each probe, and the error rates computed from those outcomes."""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np

from core.arrays import Bools, Floats, Ints, Words
from core.columns import Columns
from core.evaluation.estimates import Estimate
from core.evaluation.face_sets import FaceSet

STRANGERS_NAMED = 0.02
"""`Attempts.misses` are counted at the threshold that names this share of strangers."""


@dataclass(frozen=True, eq=False)
class Attempts(Columns):
    """A row for each probe and its first candidate, or for each pair that was verified."""

    paths: Words
    people: Words
    own_paths: Words
    """An enrolled photo of the probe's person. Empty for a stranger."""
    candidate_paths: Words
    candidates: Words
    scores: Floats
    """Each row's score. It is minus infinity if there is none, as when no face was found."""
    accepted: Bools
    withheld: Bools
    """Whether the score would pass for photos in general, but the model withheld the match."""

    @classmethod
    def of(
        cls,
        probes: FaceSet,
        gallery: FaceSet,
        first: Ints,
        scores: Floats,
        accepted: Bools | None = None,
        withheld: Bools | None = None,
    ) -> "Attempts":
        """`first` is each probe's first candidate, as a row of the gallery."""
        own = dict(zip(gallery.people.tolist(), gallery.paths.tolist(), strict=True))
        own_paths = np.array([own.get(person, "") for person in probes.people.tolist()], str)
        decided = (np.zeros(len(probes), bool) if a is None else a for a in (accepted, withheld))
        candidates = gallery.paths[first], gallery.people[first]
        return cls(probes.paths, probes.people, own_paths, *candidates, scores, *decided)

    @property
    def mated(self) -> "Attempts":
        return self[self.own_paths != ""]

    @property
    def strangers(self) -> "Attempts":
        return self[self.own_paths == ""]

    @property
    def right(self) -> Bools:
        """Whether the first candidate is the probe's person."""
        return np.asarray((self.candidates == self.people) & np.isfinite(self.scores))

    @property
    def genuine_scores(self) -> Floats:
        """The mated probes' scores, with minus infinity where the first candidate is wrong."""
        return np.where(self.mated.right, self.mated.scores, -np.inf)

    def misses(self) -> Bools:
        """Whether each mated probe is a miss. See `STRANGERS_NAMED` for the threshold used."""
        scores = np.sort(self.strangers.scores)[::-1]
        return self.genuine_scores <= float(scores[int(STRANGERS_NAMED * len(scores))])

    def share(self, hits: Bools, confusions: bool = False) -> Estimate | None:
        """Returns the share of rows that are `hits`, with an interval from resampling people.

        Set `confusions` if a hit depends on the candidate as much as on the probe.
        """
        if not len(self):
            return None
        events = np.column_stack([self.people, self.candidates][: 1 + confusions])[hits]
        estimate = Estimate.over_people(events, self.people, np.ones(len(self), int))
        return estimate.at_least_as_wide_as(len(np.unique(self.paths)))

    def rank_one(self) -> Estimate | None:
        return self.mated.share(self.mated.right)

    def rightly_named(self) -> Estimate | None:
        mated = self.mated
        return mated.share(mated.right & mated.accepted)

    def wrongly_named(self) -> Estimate | None:
        mated = self.mated
        return mated.share(~mated.right & mated.accepted, confusions=True)

    def names_withheld(self) -> Estimate | None:
        return self.mated.share(self.mated.withheld)

    def strangers_named(self) -> Estimate | None:
        strangers = self.strangers
        return strangers.share(strangers.accepted, confusions=True)


@dataclass(frozen=True, eq=False)
class Verifications:
    genuine: Attempts
    false_matches: Attempts
    """The impostor pairs that were accepted."""
    people: Words
    impostor_pairs: Ints
    """For each probe photo in `people`, how many other people's photos it was compared with."""

    @classmethod
    def joined(cls, parts: Iterable["Verifications"]) -> "Verifications":
        listed = list(parts)
        return cls(
            Attempts.joined(part.genuine for part in listed),
            Attempts.joined(part.false_matches for part in listed),
            np.concatenate([part.people for part in listed]),
            np.concatenate([part.impostor_pairs for part in listed]),
        )

    def false_match_rate(self) -> Estimate | None:
        if not self.impostor_pairs.any():
            return None
        events = np.column_stack([self.false_matches.people, self.false_matches.candidates])
        return Estimate.over_people(events, self.people, self.impostor_pairs)

    def genuine_accepted(self) -> Estimate | None:
        return self.genuine.share(self.genuine.accepted)
