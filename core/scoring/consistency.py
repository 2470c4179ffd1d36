"""Whether faces that share a name are one person, and faces under two names are two.

Likeness is measured by `Matcher.resemblance`: -log10 of the share of strangers who are as alike as
a pair. So 2 is a likeness that one stranger in a hundred reaches, under any model. The constants
were chosen on LFW's `train` people and ORL's odd ones; docs/review.md measures them on others.
"""

import math
from collections.abc import Callable, Sequence
from functools import partial

import numpy as np

from core.arrays import Bools, Floats, Ints
from core.scoring.calibration import CLEAR_STATE, states
from core.scoring.matcher import Matcher
from core.scoring.template import Templates
from core.scoring.thresholds import identify_threshold, neg_log_fmr_of_score

CLEAR_PAIR_NEEDS, CLEAR_PAIR_IS_SURE = 1.25, 2.5
"""Multiples of a model's `least_genuine_resemblance`, which occluded and poor photos set.

Two clear photos below the first are two people, and above the second are taken as one. Between
them lie both a person's hard photos and strangers before one camera, so the cohort decides.
"""
BEYOND_DOUBT = 6.0
"""From this resemblance on, a face is accepted with no check that it is somebody else's."""
CLEAR_PAIR_IS_CHOSEN = 2.0
"""The multiple at which a face is picked from a group photo. It is then checked like any other."""
PER_TENFOLD_REFERENCES = 0.7
"""Each of a person's photos gives a stranger another chance, though not an independent one."""
CLEAR_LEAD = 2.0
"""How far the best face of a group must lead another, such as a sibling's, to rule it out."""
FALSE_DUPLICATES = 10
"""How many faces of a collection may be reported as duplicates of strangers..."""
LEAST_FALSE_DUPLICATE_RATE = 0.001
"""...unless that is a smaller share than this, at which too many real duplicates would be lost."""
SCREENING_SLACK = 1.5
"""How far a pair's resemblance may fall short of a threshold, and its full score still reach it."""


def screening_bar(threshold: float) -> float:
    """The least resemblance at which a pair is worth scoring in full against that threshold."""
    return max(neg_log_fmr_of_score(threshold) - SCREENING_SLACK, 1)


def _bar(matcher: Matcher, face: Templates, references: Templates, if_clear: float) -> Floats:
    """The resemblance needed with each reference. It is `if_clear` times higher for clear pairs."""
    both = states(face.conditions)[:, CLEAR_STATE] * states(references.conditions)[:, CLEAR_STATE]
    clear = both.clip(0, 1)
    least = matcher.least_genuine_resemblance * (1 + (if_clear - 1) * clear)
    return np.asarray(least + PER_TENFOLD_REFERENCES * math.log10(len(references)))


def same_person(
    matcher: Matcher, face: Templates, references: Templates, score: Callable[[], float | None]
) -> Bools:
    """Which of a person's references this one face may belong with. If none, it is another's.

    `score` verifies the face against the references, with the collection as the cohort, and gives
    None if the face fails and is named as somebody else. It is slow, and called only in doubt.
    """
    (resemblance,) = matcher.resemblance(face, references)
    needed = _bar(matcher, face, references, CLEAR_PAIR_NEEDS)
    sure = resemblance >= _bar(matcher, face, references, CLEAR_PAIR_IS_SURE)
    if (resemblance < needed).all() or (sure & (resemblance >= BEYOND_DOUBT)).any():
        return np.asarray(sure)
    if (verified := score()) is None:
        return np.zeros(np.shape(sure), bool)
    return np.asarray(sure | (np.minimum(resemblance, neg_log_fmr_of_score(verified)) >= needed))


def matching_faces(
    matcher: Matcher, group: Sequence[Templates], references: Templates
) -> list[int]:
    """Which faces of one photo are the person of the references: mostly one, or none."""
    leads = []
    for face in group:
        bar = _bar(matcher, face, references, CLEAR_PAIR_IS_CHOSEN)
        leads.append((matcher.resemblance(face, references) - bar).max())
    # Each face of the group is another chance for a stranger.
    needed = max(math.log10(len(group)), max(leads) - CLEAR_LEAD)
    return [index for index, lead in enumerate(leads) if lead >= needed]


def people_among(matcher: Matcher, faces: Templates, score: Callable[[int], float | None]) -> Ints:
    """For each of a subject's faces, oldest first, the index of the first that shows that person.

    Each face is linked to the older ones that enrolment would accept it for; `score(n)` verifies
    face n against them. A person is all the faces that a chain of links joins, so a profile may
    be linked through a half-profile.
    """
    people = np.arange(len(faces))
    for face in range(1, len(faces)):
        linked = same_person(matcher, faces[face : face + 1], faces[:face], partial(score, face))
        joined = np.append(people[:face][linked], face)
        people[np.isin(people, joined)] = joined.min()
    return people


def main_person(people: Ints, known_elsewhere: Bools) -> int:
    """The person with most of a subject's faces. Ties go to one with no other name, then oldest."""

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
