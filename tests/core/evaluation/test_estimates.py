import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.stats import binomtest

from core.evaluation.estimates import Estimate


@given(st.integers(1, 5000), st.floats(0, 1))
def test_independent_trials_get_wilsons_interval(trials, share):
    hits = round(share * trials)
    estimate = Estimate.of_share(np.arange(trials) < hits)
    wilson = binomtest(hits, trials).proportion_ci(method="wilson")
    assert (estimate.low, estimate.high) == pytest.approx(wilson, abs=1e-4)
    assert estimate.error > 0


def test_nothing_counted_still_has_an_interval():
    people = np.array(list("abcd"))
    none = Estimate.over_people(np.empty((0, 2), str), people, np.full(4, 25_000))
    assert str(none) == "0 (0 to 0.0038)"
    assert str(Estimate.of_runs([1.0, 1.0], 100)) == "100.0 (96.3 to 100.0)"


def test_a_rate_that_rests_on_one_pair_of_people_may_be_zero():
    people, trials = np.arange(100).astype(str), np.full(100, 1000)
    one_pair = Estimate.over_people(np.tile(people[:2], (100, 1)), people, trials)
    spread = Estimate.over_people(np.column_stack([people, np.roll(people, 1)]), people, trials)
    assert one_pair.value == spread.value == 0.001
    assert one_pair.low == 0 < 0.0005 < spread.low
    assert one_pair.high > 2 * spread.high


def test_the_interval_covers_the_true_rate_when_people_differ():
    rng, people, covered = np.random.default_rng(0), np.arange(60).astype(str), 0
    for _ in range(40):
        events = np.repeat(people, rng.binomial(20, rng.beta(1, 3, 60)))[:, None]
        estimate = Estimate.over_people(events, people, np.full(60, 20))
        covered += estimate.low <= 0.25 <= estimate.high
    assert covered >= 35
