from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from core.scoring.template import Templates
from core.scoring.thresholds import (
    identify_threshold,
    rate_of_score,
    score_of_rate,
    verify_threshold,
)
from tests.support.photos import enrolled, probes

PEOPLE = range(1, 13)


@pytest.fixture(scope="module")
def templates(engine, orl):
    return [enrolled(engine, orl(person, 1)).template for person in PEOPLE]


@pytest.fixture(scope="module")
def tried(engine, orl):
    return [probes(engine, orl(person, 5))[0] for person in PEOPLE]


def threshold(faces):
    return identify_threshold(0.01, 1e-4, faces)


def test_one_person_under_two_names_is_a_near_tie(engine, orl, templates, tried):
    for second in (templates[0], enrolled(engine, orl(1, 3)).template):
        for others in (0, 11):
            gallery = [*templates[: 1 + others], second]
            names = [*PEOPLE[: 1 + others], "again"]
            best, *rest = engine.matcher.identify(tried[0], gallery, names, len(gallery))
            passing = {c.subject for c in (best, *rest) if c.score >= threshold(len(gallery))}
            assert passing == {1, "again"}
            alone = engine.matcher.identify(tried[0], gallery[:-1], names[:-1], len(gallery) - 1)
            assert best.score > alone[0].score - 0.01


def test_more_photos_of_a_subject_do_not_lower_its_score(engine, orl, templates, tried):
    for person in (1, 2, 3):
        more = [enrolled(engine, orl(person, number)).template for number in (2, 3)]
        one, three = (
            engine.matcher.identify(
                tried[person - 1],
                [*templates, *extra],
                [*PEOPLE, *[person] * len(extra)],
                12 + len(extra),
            )
            for extra in ([], more)
        )
        assert len(three) == 12
        assert three[0].subject == person
        assert three[0].score > one[0].score - 0.002


@given(order=st.permutations(range(12)), probe=st.integers(0, 11))
def test_the_order_of_a_shortlist_does_not_matter(engine, templates, tried, order, probe):
    expected = engine.matcher.identify(tried[probe], templates, range(12), 12)
    found = engine.matcher.identify(tried[probe], [templates[i] for i in order], order, 12)
    assert [c.subject for c in found] == [c.subject for c in expected]
    scores = np.array([c.score for c in found])
    np.testing.assert_allclose(scores, [c.score for c in expected], atol=1e-5)
    assert (np.diff(scores) < 0).all()
    assert 0 < scores[-1] < scores[0] < 1


def test_a_stranger_to_a_gallery_of_look_alikes_gets_no_name(engine, tried):
    """Everyone here shares a look, which alone would pass a threshold set on people at large."""
    classifier, rng = engine.model.classifier, np.random.default_rng(0)
    dimension, views = engine.model.dimension, 1 + classifier.twins
    faces = 0.75 * tried[0].search_vector + rng.normal(size=(260, dimension)) / np.sqrt(dimension)
    clear = np.zeros((260, engine.model.conditions.count), np.float32)
    people = classifier.signatures(
        np.repeat(faces[:, None], views, axis=1).astype(np.float32), clear
    )
    gallery, alone, together = people[:60].templates(), 0, 0
    for row in range(60, 260):
        probe = replace(tried[0], template=people[row : row + 1])
        best = engine.matcher.identify(probe, gallery, range(60), 60)[0]
        together += best.score >= threshold(60)
        alone += engine.matcher.verify(probe, [gallery[best.subject]]) >= threshold(60)
    assert alone > 100
    assert together <= 3


@given(st.floats(1e-12, 0.5), st.integers(1, 10**7))
def test_thresholds_follow_rates_and_sizes(rate, faces):
    assert rate_of_score(score_of_rate(rate)) == pytest.approx(rate)
    assert identify_threshold(rate, 1e-4, faces) >= verify_threshold(1e-4) == 0.5
    assert rate_of_score(identify_threshold(rate, 1e-4, faces)) * faces <= rate * 1.000001
    assert verify_threshold(rate, faces + 1) > verify_threshold(rate, faces)


@pytest.mark.slow
def test_orl_impostors_who_share_a_camera_need_the_assumed_excess(engine, orl):
    photos = [(person, number) for person in range(1, 41) for number in range(2, 11)]
    gallery = engine.matcher.read([enrolled(engine, orl(p, 1)).template for p in range(1, 41)])
    tried = Templates.joined([probes(engine, orl(*photo))[0].template for photo in photos])
    alike = engine.model.classifier.similarities(tried, gallery)
    alike[np.arange(360), np.arange(360) // 9] = -1
    closest = np.argwhere(alike > np.quantile(alike, 0.98))

    def accepted(calibration):
        matcher = replace(engine.matcher, calibration=calibration)
        pairs = ((tried[i : i + 1], gallery[j : j + 1]) for i, j in closest)
        return sum(matcher.scores(*pair, np.zeros(1, int), 1)[0] >= 0.5 for pair in pairs)

    assert accepted(engine.model.calibration) <= 5
    assert 40 <= accepted(replace(engine.model.calibration, prior=0)) <= 60
