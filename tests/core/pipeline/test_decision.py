"""The decision, on made-up scores."""

import pytest

from core.pipeline import checks, decision
from core.scoring.matcher import Candidate, Doubt
from tests.support.photos import probes


@pytest.fixture(scope="module")
def probe(engine, orl):
    return probes(engine, orl(1, 1))[0]


def candidate(name, score, unadjusted=None, unusable=False):
    return Candidate(name, score, unadjusted or score, Doubt.ONE_CAMERA, unusable)


def outcome(probe, *candidates):
    made = decision.decide(probe, candidates, 0.5)
    return made.match and made.match.subject, [one.subject for one in made.near_ties], made.withheld


def test_the_best_is_named_from_the_threshold_on(probe):
    assert outcome(probe) == outcome(probe, candidate("Ann", 0.499)) == (None, [], None)
    three = candidate("Ann", 0.7), candidate("Anne", 0.5), candidate("Bob", 0.4)
    assert outcome(probe, *three) == ("Ann", ["Anne"], None)


def test_a_name_that_an_allowance_holds_back_comes_with_the_reason(probe):
    assert outcome(probe, candidate("Ann", 0.4, 0.6)) == (None, [], Doubt.ONE_CAMERA)
    assert "shows too little" in outcome(probe, candidate("Ann", 0.05, 0.6, unusable=True))[2]


def test_a_face_that_a_check_holds_back_does_not_fall_to_a_look_alike(probe, monkeypatch):
    def not_ann(_, one):
        return "Ann has left." if one.subject == "Ann" else None

    monkeypatch.setattr(decision, "CHECKS", [*checks.CHECKS, not_ann])
    assert outcome(probe, candidate("Ann", 0.8), candidate("Bob", 0.6)) == (
        None,
        [],
        "Ann has left.",
    )
    assert outcome(probe, candidate("Bob", 0.8), candidate("Ann", 0.6)) == ("Bob", [], None)
