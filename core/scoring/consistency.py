"""Whether faces that share a name are one person, and faces under two names are two.

Likeness is measured by `Matcher.resemblance`: -log10 of the share of strangers who are as alike as
a pair. So 2 is a likeness that one stranger in a hundred reaches, under any model. The constants
were chosen on LFW's `train` people; `python -m benchmarks.consistency` measures them on the others.
"""

import math
from collections.abc import Sequence

import numpy as np

from core.arrays import Bools, Floats, Ints
from core.scoring.calibration import states
from core.scoring.matcher import Matcher
from core.scoring.template import Templates
from core.scoring.thresholds import identify_threshold

CLEAR_PAIR_FACTOR = 1.5
"""A model's `least_genuine_resemblance` is set by occluded and poor photos. Two clear photos of
one person reach this multiple of it as often, and strangers before one camera far less often."""
PER_TENFOLD_REFERENCES = 0.7
"""Each of a person's photos gives a stranger another chance, though not an independent one."""
CHOICE_MARGIN = 0.5
"""A face is taken out of a group unasked only on more evidence than accepts a portrait."""
CLEAR_LEAD = 2.0
"""How far the best face of a group must lead another, such as a sibling's, to rule it out."""
FALSE_DUPLICATES = 10
"""How many faces of a collection may be reported as duplicates of strangers..."""
LEAST_FALSE_DUPLICATE_RATE = 0.001
"""...unless that is a smaller share than this, at which too many real duplicates would be lost."""


def fit(matcher: Matcher, faces: Templates, references: Templates, chances: int) -> Floats:
    """(faces, references): below zero where a pair is clearly two people.

    `chances` is the number of references, any one of which would be enough.
    """
    clear = np.outer(states(faces.conditions)[:, 0], states(references.conditions)[:, 0]).clip(0, 1)
    needed = matcher.least_genuine_resemblance * (1 + (CLEAR_PAIR_FACTOR - 1) * clear)
    needed += PER_TENFOLD_REFERENCES * math.log10(chances)
    return np.asarray(matcher.resemblance(faces, references) - needed)


def best_fit(matcher: Matcher, face: Templates, references: Templates) -> float:
    """Below zero if this one face is clearly not the person whom the references show."""
    return float(fit(matcher, face, references, len(references)).max())


def matching_faces(
    matcher: Matcher, group: Sequence[Templates], references: Templates
) -> list[int]:
    """Which faces of one photo may be the person whom the references show: mostly one, or none."""
    fits = [best_fit(matcher, face, references) for face in group]
    needed = max(CHOICE_MARGIN + math.log10(len(group)), max(fits) - CLEAR_LEAD)
    return [index for index, value in enumerate(fits) if value >= needed]


def people_among(matcher: Matcher, faces: Templates) -> Ints:
    """For each of a subject's faces, oldest first, the index of the first that shows that person.

    Two faces are linked if enrolment would accept the newer beside the older. A person is all the
    faces that a chain of links joins, so a profile may hang on a half-profile.
    """
    people = np.arange(len(faces))
    linked = np.tril(fit(matcher, faces, faces, max(len(faces) - 1, 1)) >= 0, -1)
    for face, older in enumerate(linked):
        joined = np.append(people[older], face)
        people[np.isin(people, joined)] = joined.min()
    return people


def main_person(people: Ints, known_elsewhere: Bools) -> int:
    """Whom a subject stands for: who has most faces, then who has no other name, then the first."""

    def claim(person: int) -> tuple[int, bool, int]:
        theirs = people == person
        return int(theirs.sum()), not known_elsewhere[theirs].any(), -person

    return max(map(int, np.unique(people)), key=claim)


def duplicate_threshold(false_name_rate: float, false_match_rate: float, faces: int) -> float:
    """The score at which two subjects are reported as one person.

    It is the score that gives a name, and stricter in a large collection: every face is searched
    for, so one false name in a hundred would bury the real duplicates.
    """
    rate = max(FALSE_DUPLICATES / max(faces, 1), LEAST_FALSE_DUPLICATE_RATE)
    return identify_threshold(min(rate, false_name_rate), false_match_rate, max(faces, 1))
