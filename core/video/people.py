"""Grouping the segments of a clip by the person whom they show.

Two segments are *linked* if their templates match. If one is not clear, less likeness is enough
where it starts just after the other ends, and near it. Links are followed from the most alike.
"""

from collections.abc import Sequence
from itertools import compress

import numpy as np

from core.arrays import Bools, Floats
from core.scoring.conditions import UNUSABLE_COLUMN, is_unusable
from core.scoring.matcher import Matcher
from core.scoring.template import Templates
from core.video.fusion import is_good
from core.video.segments import Segment, is_clear, likeness_table, likeness_thresholds

_JUST_LOST = 3.0
"""The most seconds between two segments for one to be the continuation of the other."""
_PER_TENFOLD_LOST = 2
"""The likeness that a continuation needs in addition, for ten times as many faces lost there."""


def group_by_person(matcher: Matcher, segments: Sequence[Segment]) -> list[list[Segment]]:
    if not segments:
        return []
    pairs, person = _Pairs(matcher, segments), np.arange(len(segments))
    most_alike_first = np.argsort(-pairs.likeness[pairs.linked], kind="stable")
    for one, other in np.argwhere(pairs.linked)[most_alike_first]:
        group, other_group = person == person[one], person == person[other]
        if person[one] != person[other] and pairs.may_join(group, other_group):
            person[other_group] = person[one]
    return [list(compress(segments, person == number)) for number in np.unique(person)]


class _Pairs:
    """The evidence on every pair of segments. Each attribute is a (segments, segments) table."""

    def __init__(self, matcher: Matcher, segments: Sequence[Segment]) -> None:
        starts, ends = np.array([(one.first.time, one.last.time) for one in segments]).T
        self.simultaneous = (starts[:, None] <= ends) & (starts <= ends[:, None])
        conditions = np.vstack([one.probe.template.conditions for one in segments])
        clear, usable = (
            np.array([is_clear(one.probe) for one in segments]),
            ~is_unusable(conditions),
        )
        self.both_clear, self.both_usable = np.outer(clear, clear), np.outer(usable, usable)

        self.likeness = likeness = _highest_likeness(matcher, segments)
        same_person, same_in_place = likeness_thresholds(matcher)
        # A nearly unusable face hardly resembles even its own person, so less is asked of it.
        unusable = conditions[:, UNUSABLE_COLUMN]
        lenient = same_in_place * (1 - np.maximum.outer(unusable, unusable))
        self.surely_same, self.possibly_same = likeness >= same_person, likeness >= lenient

        continues = np.array([[_continues(one, other) for other in segments] for one in segments])
        # Each face that was lost at that place more recently is another chance for a stranger.
        lost_since = continues.astype(np.float32) @ (ends[:, None] > ends)
        needed = lenient + _PER_TENFOLD_LOST * np.log10(1 + lost_since)
        in_place = continues & ~self.both_clear & (likeness >= needed)
        # The template of an unusable face says nothing, so time and place alone link it.
        self.linked = np.where(self.both_usable, self.surely_same | in_place, continues)

    def may_join(self, group: Bools, other_group: Bools) -> bool:
        """Whether two groups of segments can be one person: never in view at once, and alike.

        A poor segment may be linked to two people. So if the groups have pairs of clear segments,
        one such pair must match, and likewise for usable segments at the lenient threshold.
        """
        between = np.outer(group, other_group)
        clear, usable = between & self.both_clear, between & self.both_usable
        clear_differ = clear.any() and not self.surely_same[clear].any()
        usable_differ = usable.any() and not self.possibly_same[usable].any()
        return not (clear_differ or usable_differ or self.simultaneous[between].any())


def _highest_likeness(matcher: Matcher, segments: Sequence[Segment]) -> Floats:
    """For each pair of segments, the highest likeness between a good frame of each."""
    good = [one.templates[is_good(one.weights)] for one in segments]
    first_rows = np.cumsum([0, *map(len, good[:-1])])
    of_frames = likeness_table(matcher, Templates.joined(good))
    return np.maximum.reduceat(np.maximum.reduceat(of_frames, first_rows), first_rows, axis=1)


def _continues(later: Segment, earlier: Segment) -> bool:
    gap = later.first.time - earlier.last.time
    return 0 < gap <= _JUST_LOST and later.first.is_near(earlier.last)
