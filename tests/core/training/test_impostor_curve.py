"""Calibration against made-up people, of whom there can be enough to count rare events."""

from dataclasses import replace

import numpy as np
import pytest

from core.arrays import unit
from core.data.captured import LabelledTemplates
from core.errors import DataError
from core.scoring.camera_margin import CameraMargin
from core.scoring.matcher import Matcher
from core.scoring.scorer import Scorer
from core.scoring.thresholds import score_of_rate
from core.training.impostor_curve import fit_calibration, lowest_rate, refit
from core.training.recalibrate import faces_of_templates, recalibrate

RNG = np.random.default_rng(0)
SCORER = Scorer({}, unit(RNG.normal(size=(100, 64))).astype(np.float32), same_person=0.6)
MASK, SOURCE = unit(RNG.normal(size=(2, 64)))


def people(count, seed, masked=0, look=0.0):
    """The first `masked` share a mask, which makes them alike; all share a `look`."""
    vectors = np.random.default_rng(seed).normal(size=(count, 64)) / 8 + look * SOURCE
    conditions = np.zeros((count, 3), np.float32)
    vectors[:masked] += 0.5 * MASK
    conditions[:masked, 2] = 1
    templates = SCORER.templates(vectors[:, None].astype(np.float32), conditions)
    names = np.arange(count).astype(str)
    return LabelledTemplates(templates, templates, names, names)


def accepted(calibration, left, right, rate):
    """The share of all pairs that verify, from the 5% that are most alike."""
    matcher, table = Matcher(SCORER, calibration), SCORER.similarities(left, right)
    pairs = np.argwhere(table > np.quantile(table, 0.95))
    scores = [matcher.score(left[i : i + 1], right[j : j + 1], [0], 1)[0].score for i, j in pairs]
    return np.sum(np.array(scores) >= score_of_rate(rate)) / table.size


@pytest.fixture(scope="module")
def calibration():
    return fit_calibration([(SCORER, people(1200, 1, masked=600))])


@pytest.mark.parametrize("masked", [(0, 0), (120, 0), (120, 120)])
def test_the_rate_holds_for_new_people_in_each_pair_of_conditions(calibration, masked):
    left, right = people(120, 2, masked[0]), people(120, 3, masked[1])
    assert 0.006 < accepted(calibration, left.probes, right.references, 0.01) < 0.015


def test_a_condition_never_seen_is_treated_as_the_strictest(calibration):
    assert calibration.shifts[1, 1] == calibration.shifts[2, 2] > 0.1


def test_refitting_restores_the_rate_among_look_alikes(calibration):
    left, right = people(120, 2, look=0.4).probes, people(120, 3, look=0.4).references
    assert accepted(calibration, left, right, 0.01) > 0.04
    own, _ = refit(calibration, (SCORER, people(300, 4, look=0.4)))
    assert 0.004 < accepted(own, left, right, 0.01) < 0.013


def test_few_faces_never_loosen_a_rate_that_they_cannot_measure(calibration):
    strict = replace(calibration, levels=calibration.levels + 0.2)
    own, _ = refit(strict, (SCORER, people(30, 5)))
    assert lowest_rate(own.pairs) == pytest.approx(10**-1.5)
    assert own.level(1.0) < strict.level(1.0) - 0.1
    assert own.level(4.0) >= strict.level(4.0)
    with pytest.raises(DataError, match="15 people"):
        refit(strict, (SCORER, people(14, 5)))


@pytest.mark.parametrize("count", [15, 46, 300])
def test_calibration_keeps_the_camera_margin_and_the_unmeasured_rates(calibration, count):
    """These people share a look which the margin more than covers, so nothing may move down."""
    before = replace(calibration, margin=CameraMargin.flat(0.2))
    own, accepted = refit(before, (SCORER, people(count, 6, look=0.4)))
    assert own.margin is before.margin
    rates = np.arange(1.0, 9)
    assert (own.level(rates) > before.level(rates) - 1e-4).all()
    assert accepted[0.1] < 0.1


def test_a_gallery_calibrates_its_own_model(engine):
    model, rng = engine.model, np.random.default_rng(0)
    vectors = (rng.normal(size=(200, 1, 128)) + rng.normal(size=128) * 0.7).astype(np.float32)
    clear = np.zeros((200, model.acquisition.conditions.count), np.float32)
    templates = model.scorer.templates(vectors.repeat(3, axis=1), clear).to_bytes()
    result = recalibrate(model, faces_of_templates(model, [[one] for one in templates]))
    assert result.model.calibration.pairs == 19_900
    assert list(result.rates) == [0.1, 0.01, 0.001]
    assert result.rates[0.01] > 0.02
