"""The rules for one person or two, on a matcher whose resemblances are given."""

from types import SimpleNamespace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.sparse.csgraph import connected_components

from core.scoring import consistency
from core.scoring.template import Templates
from core.scoring.thresholds import identify_threshold, score_of_neg_log_fmr

CLEAR, MASKED = [0, 0, 0, 0], [0, 0, 1, 0]


def numbered(count, conditions=CLEAR):
    """Faces whose only coordinate is their row in a table of resemblances."""
    rows = np.arange(count).reshape(-1, 1, 1)
    return Templates(rows, rows, np.tile(np.float32(conditions), (count, 1)), rows)


def matcher_of(table, least=1.6):
    def resemblance(probes, references):
        return np.array(table, float)[np.ix_(probes.vectors.ravel(), references.vectors.ravel())]

    return SimpleNamespace(resemblance=resemblance, least_genuine_resemblance=least)


@pytest.mark.parametrize(
    ("resemblance", "with_cohort", "conditions", "least", "accepted"),
    [
        (1.8, None, CLEAR, 1.6, False),
        (1.8, 1.8, MASKED, 1.6, True),
        (1.8, 0.1, MASKED, 1.6, True),
        (1.4, None, MASKED, 1.6, False),
        (3.0, 2.8, CLEAR, 1.6, True),
        (3.0, 1.2, CLEAR, 1.6, False),
        (4.5, 1.2, CLEAR, 1.6, True),
        (6.5, None, CLEAR, 1.6, True),
        (0.6, 0.1, CLEAR, 0.2, True),
    ],
)
def test_the_cohort_is_asked_only_in_doubt(resemblance, with_cohort, conditions, least, accepted):
    matcher, face = matcher_of([[resemblance]], least), numbered(1, conditions)
    score = with_cohort and (lambda: score_of_neg_log_fmr(with_cohort))
    assert consistency.same_person(matcher, face, numbered(1), score).tolist() == [accepted]


def test_a_face_that_is_named_as_somebody_else_is_refused_however_alike():
    matcher, face = matcher_of([[5.9]]), numbered(1)
    assert not consistency.same_person(matcher, face, face, lambda: None).any()


@pytest.mark.parametrize(
    ("resemblances", "chosen"),
    [([0.5, 9, 1], [1]), ([5, 9], [1]), ([8, 9], [0, 1]), ([2.5, 1], []), ([4.5] + [0] * 99, [])],
)
def test_a_face_is_chosen_from_a_group_only_if_it_stands_out(resemblances, chosen):
    faces = numbered(len(resemblances))
    group = [faces[row : row + 1] for row in range(len(faces))]
    matcher = matcher_of(np.transpose([resemblances]))
    assert consistency.matching_faces(matcher, group, numbered(1)) == chosen


@given(st.lists(st.tuples(st.integers(0, 11), st.integers(0, 11)), max_size=14))
def test_a_person_is_all_the_faces_that_links_join(links):
    table = np.zeros((12, 12))
    for one, other in links:
        table[one, other] = table[other, one] = 9
    _, components = connected_components(table)
    people = consistency.people_among(matcher_of(table), numbered(12), pytest.fail)
    assert people.tolist() == [components.tolist().index(own) for own in components]


def test_a_subject_stands_for_the_majority_then_for_whoever_has_no_other_name():
    def main(people, elsewhere):
        return consistency.main_person(np.array(people), np.isin(people, elsewhere))

    assert (main([0, 1, 1], [1]), main([0, 1], [0]), main([0, 1], [])) == (1, 1, 0)


def test_duplicates_are_stricter_than_names_only_in_a_large_collection():
    for faces, rate in ((50, 0.01), (1000, 0.01), (4000, 0.0025), (1_000_000, 0.001)):
        expected = identify_threshold(rate, 1e-4, faces)
        assert consistency.duplicate_threshold(0.01, 1e-4, faces) == pytest.approx(expected)
