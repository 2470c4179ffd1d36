"""Short versions of the stress trials."""

from contextlib import ExitStack

import httpx
import pytest

from tests.stress import crashes, fuzzing, outages, replicas
from tests.support.api import Api
from tests.support.postgres import Postgres
from tests.support.server import Server


def test_kill_9_loses_no_answered_enrolment(tmp_path, database_url, orl):
    with Server(tmp_path, database_url=database_url) as server:
        crashes.kill_during_enrolment(server, orl, rounds=1)


def test_schemathesis_finds_no_fault(tmp_path, postgres, orl):
    with Server(tmp_path, database_url=postgres.new_database()) as server:
        fuzzing.fuzz(server, orl, examples=5, phases="examples,fuzzing")


def test_workers_share_one_sqlite_file_and_their_metrics(tmp_path, orl):
    with Server(tmp_path, workers=2) as server:
        # A new connection for each request, which either worker may accept.
        limits = httpx.Limits(max_keepalive_connections=0)
        with httpx.Client(base_url=server.url, limits=limits, timeout=60, trust_env=False) as http:
            replicas.write_then_read([Api(http)] * 2, orl, rounds=24)
        assert 'kedface_stage_seconds_count{stage="store"} 8.0' in server.api.get("/metrics").text
        assert server.stop() == 0


@pytest.mark.parametrize("database", ["sqlite", "postgres"])
def test_a_full_disk_gives_503_until_there_is_room(tmp_path, database, request, orl):
    with ExitStack() as stack:
        disk = stack.enter_context(outages.small_disk())
        url = f"sqlite:///{disk}/kedface.db"
        if database == "postgres":
            own = Postgres(request.getfixturevalue("postgres").bin_dir, parent=disk)
            url = stack.enter_context(own).new_database()
        outages.full_disk(stack.enter_context(Server(tmp_path, database_url=url)), disk, orl)
