"""The benchmarks at tiny sizes, so that they keep running. No timing is judged."""

import shutil

import pytest
from typer.testing import CliRunner

from benchmarks import rivals, throughput
from benchmarks.__main__ import cli
from core.data.lfw import single_sample_split
from core.data.samples import Role
from tests.app.upgrade.released import COMMIT
from tests.support.server import GRAPHS


@pytest.fixture(scope="module")
def run(tmp_path_factory, orl_dir, weights_dir, engine):
    """Gives the rows of the last table that a command prints. `engine` has cached the graphs."""
    photos, work = tmp_path_factory.mktemp("photos"), tmp_path_factory.mktemp("work")
    for first in [one for one in single_sample_split(orl_dir) if one.role == Role.GALLERY][:3]:
        (photos / first.person).mkdir()
        for name in ("1.pgm", "2.pgm"):
            shutil.copy(first.path.with_name(name), photos / first.person)
    (work / "graphs").symlink_to(GRAPHS)

    def run(*command):
        options = ["--work", str(work), "--probes", "3", str(photos)]
        environment = {"KEDFACE_WEIGHTS_DIR": str(weights_dir)}
        done = CliRunner().invoke(cli, [*options, *command], env=environment)
        assert done.exit_code == 0, done.exception
        table = done.stdout.strip().split("\n\n")[-1].splitlines()
        header, _, *rows = (line[2:-2].split(" | ") for line in table if line[0] == "|")
        return [dict(zip(header, row, strict=True)) for row in rows]

    return run


@pytest.mark.slow
def test_kedface_and_the_reference_both_do_the_work(run, monkeypatch):
    monkeypatch.setattr(throughput, "LAYOUTS", [rivals.SINGLE])
    monkeypatch.setattr(throughput, "CLIENTS", 1)
    monkeypatch.setattr(rivals, "CLIENTS", 1)
    ours, *theirs = run("throughput", "--large", "0")
    assert int(ours["right person first"]) > 0
    assert {row["right person first"] for row in theirs} == {ours["right person first"]}


@pytest.mark.slow
def test_every_stage_takes_some_time(run, monkeypatch):
    monkeypatch.setattr(throughput, "CAMERA", (800, 600))
    rows = run("stages", "--large", "1")
    assert all(float(row["as they are"]) > 0 for row in rows)
    floors = {row["stage"]: row["floor, as they are"] for row in rows}
    assert float(floors["request"]) > float(floors["embed"]) > float(floors["detect"]) > 0


@pytest.mark.slow
def test_an_earlier_commit_enrols_beside_this_tree(run):
    rows = run("enrolment", COMMIT, "--people", "2")
    assert [(row["service"], row["ratio"]) for row in rows[1::2]] == [(COMMIT, "1.00")] * 2
    assert all(float(row["enrolments/s"]) > 0 for row in rows)


@pytest.mark.slow
def test_an_earlier_commit_identifies_beside_this_tree(run):
    rows = run("identify", "HEAD")
    assert [(row["source"], row["ratio"]) for row in rows[1::2]] == [
        ("no", "1.00"),
        ("yes", "1.00"),
    ]


@pytest.mark.slow
def test_a_gallery_is_filled_searched_and_topped_up(run):
    (row,) = run("scale", "--size", "100", "--changes", "1")
    assert float(row["enrol p50 ms"]) > 0
    rows = run("agreement", "--size", "100")
    assert [row["same decision %"] for row in rows] == ["100.00"] * 3
