"""The benchmark of cameras at a tiny size, so that it keeps running. No timing is judged."""

import pytest

from benchmarks import cameras
from tests.benchmarks.test_commands import run  # noqa: F401


@pytest.mark.slow
def test_people_on_a_live_http_stream_are_named(run, monkeypatch):  # noqa: F811
    monkeypatch.setattr(cameras, "WIDTH", 640)
    monkeypatch.setattr(cameras, "HEIGHT", 480)
    monkeypatch.setattr(cameras, "SIDE", 120)
    rows = run("cameras", "--streams", "1", "--seconds", "16")
    assert sum(int(row["named"]) for row in rows) > 0
