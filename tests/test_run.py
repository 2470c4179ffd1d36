"""Which Python `run.py` makes its environment with."""

import sys
from types import SimpleNamespace

import pytest

import run


@pytest.mark.parametrize(
    ("system", "machine", "minor", "installed", "chosen"),
    [
        ("linux", "x86_64", 11, [14], "this"),
        ("darwin", "arm64", 14, [13], "this"),
        ("darwin", "x86_64", 14, [12, 13, 14], "python3.13"),
        ("darwin", "arm64", 9, [10, 12], "python3.12"),
        ("linux", "x86_64", 15, [11, 15], "python3.11"),
        ("linux", "x86_64", 15, [10, 15], None),
    ],
)
def test_a_python_that_has_wheels(tmp_path, monkeypatch, system, machine, minor, installed, chosen):
    for version in installed:
        (tmp_path / f"python3.{version}").symlink_to(sys.executable)
    monkeypatch.setenv("PATH", str(tmp_path))
    monkeypatch.setattr("platform.machine", lambda: machine)
    started_by = {"platform": system, "version_info": (3, minor), "executable": "this"}
    monkeypatch.setattr(run, "sys", SimpleNamespace(exit=sys.exit, **started_by))
    if chosen:
        assert run.suitable_python().endswith(chosen)
    else:
        with pytest.raises(SystemExit, match=r"3\.11 to 3\.14"):
            run.suitable_python()
