"""The comparison with an earlier commit allows what must vary, and nothing else."""

import subprocess
import sys
from uuid import uuid4

import pytest

from benchmarks.same_answers import Comparison
from benchmarks.varied_requests import Exchange
from tests.support import data
from tests.support.server import environment

A, B, C, D = (str(uuid4()) for _ in range(4))


def compared(old, new):
    comparison = Comparison()
    comparison.add(*(Exchange(1, "GET /v1/things", {}, {"body": body}) for body in (old, new)))
    return comparison


def test_ids_times_secrets_and_new_fields_may_differ():
    old = {"key": "kf_1", "items": [{"id": A, "at": "2040-01-31T08:00:00Z"}, f"See {A} and {B}."]}
    new = {"key": "kf_2", "items": [{"id": C, "at": "2040-01-31T08:01:00Z"}, f"See {C} and {D}."]}
    new["items"][0]["colour"] = "red"
    comparison = compared(old, new)
    assert comparison.differences == []
    assert comparison.new_fields == {"GET /v1/things: body.items[].colour"}


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ([A, A], [C, D]),
        ([A, B], [C, C]),
        ({"match": None}, {}),
        ([1], [1, 2]),
        (True, 1),
        ("2040-01-31T08:00:00Z", None),
        ("2090-01-31T18:00:00Z", "2090-01-31T19:00:00Z"),
    ],
)
def test_anything_else_is_a_difference(old, new):
    assert len(compared(old, new).differences) == 1


def test_the_largest_difference_between_numbers_is_kept():
    assert compared([0.5, 0.25], [0.75, 0.375]).largest == 0.25


@pytest.mark.slow
def test_this_tree_answers_as_its_last_commit(orl_dir, weights_dir):
    command = [sys.executable, "-m", "benchmarks.same_answers", orl_dir, "HEAD", "--rounds", "1"]
    env = environment({"weights_dir": weights_dir})
    done = subprocess.run(command, env=env, cwd=data.ROOT, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
    assert done.stdout.endswith(" requests, 0 differences.\n")
