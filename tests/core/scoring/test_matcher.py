from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from core.pipeline.decision import decide
from core.scoring.matcher import Doubt
from core.scoring.thresholds import (
    identify_threshold,
    rate_of_score,
    score_of_rate,
    verify_threshold,
)
from tests.support.photos import enrolled, probes, score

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
            best, *rest = engine.matcher.identify(tried[0].template, gallery, names, len(gallery))
            passing = {c.subject for c in (best, *rest) if c.score >= threshold(len(gallery))}
            assert passing == {1, "again"}
            alone = engine.matcher.identify(
                tried[0].template, gallery[:-1], names[:-1], len(gallery) - 1
            )
            assert best.score > alone[0].score - 0.01


def test_more_photos_of_a_subject_do_not_lower_its_score(engine, orl, templates, tried):
    for person in (1, 2, 3):
        more = [enrolled(engine, orl(person, number)).template for number in (2, 3)]
        one, three = (
            engine.matcher.identify(
                tried[person - 1].template,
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
    expected = engine.matcher.identify(tried[probe].template, templates, range(12), 12)
    found = engine.matcher.identify(tried[probe].template, [templates[i] for i in order], order, 12)
    assert [c.subject for c in found] == [c.subject for c in expected]
    scores = np.array([c.score for c in found])
    np.testing.assert_allclose(scores, [c.score for c in expected], atol=1e-5)
    assert (np.diff(scores) < 0).all()
    assert 0 < scores[-1] < scores[0] < 1


def look_alikes(engine, tried, count, cosine):
    """Made-up people, any two of whom have about this cosine."""
    model, rng = engine.model, np.random.default_rng(0)
    own = rng.normal(size=(count, model.dimension)) / np.sqrt(model.dimension)
    faces = np.sqrt(cosine) * tried[0].search_vector + np.sqrt(1 - cosine) * own
    vectors = np.repeat(faces[:, None], engine.matcher.views, axis=1).astype(np.float32)
    return model.scorer.templates(vectors, np.zeros((count, model.acquisition.conditions.count)))


@pytest.mark.parametrize("enrolled_count", [10, 60])
@pytest.mark.parametrize("cosine", [0.36, 0.45, 0.5, 0.65, 0.8])
def test_a_stranger_to_a_gallery_of_look_alikes_gets_no_name(engine, tried, cosine, enrolled_count):
    """Everyone here shares a look, which alone would pass a threshold set on people at large."""
    people, least = look_alikes(engine, tried, 260, cosine), threshold(enrolled_count)
    gallery, alone, together, reasons = people[:enrolled_count].to_bytes(), 0, 0, set()
    for row in range(60, 260):
        probe = replace(tried[0], template=people[row : row + 1])
        best = engine.matcher.identify(
            probe.template, gallery, range(enrolled_count), enrolled_count
        )[0]
        together += best.score >= least
        alone += score(engine, probe, gallery[best.subject]) >= least
        reasons.add(decide(probe, [best], least).withheld)
    assert alone > 50
    assert together <= 3
    assert Doubt.LOOK_ALIKES in reasons


def test_a_damaged_template_changes_nobody_elses_score(engine, templates, tried):
    expected = engine.matcher.identify(tried[0].template, templates, range(12), 13)[0]
    for value in (np.nan, np.inf, 6e4):
        damaged = np.frombuffer(templates[1], "<f2").copy()
        damaged[100] = value
        assert not engine.matcher.is_sound(damaged.tobytes())
        best, *others = engine.matcher.identify(
            tried[0].template, [*templates, damaged.tobytes()], range(13), 13
        )
        assert (best.subject, best.score) == (0, pytest.approx(expected.score, abs=0.005))
        assert all(0 <= other.score < 0.5 for other in others)
    assert engine.matcher.is_sound(templates[1])
    assert not engine.matcher.is_sound(templates[1][:-20])


def test_a_template_with_no_look_is_read_and_written_as_it_is(engine, templates):
    read = engine.matcher.read(templates)
    bare = replace(read, looks=np.full_like(read.looks, np.nan)).to_bytes()
    assert read.to_bytes() == templates
    assert len(bare[0]) == 2 * (3 * 128 + 3 + 4)
    assert engine.matcher.read(bare).to_bytes() == bare
    np.testing.assert_array_equal(engine.matcher.read(bare).vectors, read.vectors)


@given(st.floats(1e-12, 0.5), st.integers(1, 10**7))
def test_thresholds_follow_rates_and_sizes(rate, faces):
    assert rate_of_score(score_of_rate(rate)) == pytest.approx(rate)
    assert identify_threshold(rate, 1e-4, faces) >= verify_threshold(1e-4) == 0.5
    assert rate_of_score(identify_threshold(rate, 1e-4, faces)) * faces <= rate * 1.000001
    assert verify_threshold(rate, faces + 1) > verify_threshold(rate, faces)
