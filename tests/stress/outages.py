"""A database that goes away or fills its disk: clear 503s, then recovery by itself."""

import shutil
import subprocess
import tempfile
import time
from contextlib import contextmanager
from pathlib import Path

import pytest

from tests.support.api import ok, refusal
from tests.support.gallery import connected, half_enrolments
from tests.support.processes import wait_for


def postgres_restart(server, postgres, orl):
    api, recoveries = server.api, []
    for person, mode in enumerate(("fast", "immediate"), start=1):  # a shutdown, then a crash
        ok(api.enroll(orl(person, 1), f"s{person}"))
        postgres.stop(mode)
        try:
            for response in (
                api.identify(orl(1, 3)),
                api.enroll(orl(9, 1), "never stored"),
                api.get("/v1/subjects"),
                api.get("/readyz"),
            ):
                _assert_unavailable(response)
            ok(api.get("/healthz"))
        finally:
            postgres.start()
        began = time.monotonic()
        wait_for(server.ready)
        assert api.name_of(orl(person, 3)) == f"s{person}"
        recoveries.append(time.monotonic() - began)
    assert [subject["name"] for subject in api.all_of("/v1/subjects")] == ["s1", "s2"]
    return f"503 while Postgres was down; identifying {max(recoveries):.1f} s after it was back"


def full_disk(server, disk, orl):
    """The server's database must lie on `disk`."""
    api = server.api
    ok(api.enroll(orl(1, 1), "before"))
    limited = api.new_key("match", rate_limit=20)
    with _filled(disk):
        for fitted in range(500):  # into room that the database had claimed already
            if not (response := api.enroll(orl(2, 1), f"meanwhile {fitted}")).is_success:
                break
        _assert_unavailable(response)
        names = [limited.name_of(orl(1, 3), source=f"door {number}") for number in range(20)]
        assert names == ["before"] * 20
        assert {limited.get("/v1/status").status_code for _ in range(60)} - {200} == {429}
    ok(api.enroll(orl(3, 1), "after"))
    assert api.name_of(orl(3, 3)) == "after"
    assert len(api.all_of("/v1/subjects")) == fitted + 2
    wait_for(lambda: len(api.all_of("/v1/sightings")) == 20)
    with connected(server.settings) as connection:
        assert half_enrolments(connection) == []
    return "enrolment got 503 and identify went on; with room again, every sighting was stored"


@contextmanager
def small_disk(megabytes=150):
    """A file system of its own in a temporary folder. Mounting one takes root on Linux."""
    with tempfile.TemporaryDirectory(prefix="kedface-disk-") as folder:
        mount = ["mount", "-t", "tmpfs", "-o", f"size={megabytes}m", "tmpfs", folder]
        if subprocess.run(mount, capture_output=True).returncode:
            pytest.skip("this user cannot mount a small disk to fill")
        try:
            yield Path(folder)
        finally:
            subprocess.run(["umount", "--lazy", folder], check=True)


@contextmanager
def _filled(disk):
    ballast = disk / "ballast"
    ballast.write_bytes(bytes(shutil.disk_usage(disk).free))
    try:
        yield
    finally:
        ballast.unlink()


def _assert_unavailable(response):
    assert refusal(response) == (503, "database_unavailable")
    assert int(response.headers["Retry-After"]) > 0
