"""Short versions of the stress trials. Those on Postgres replicas are in test_deployment.py."""

import httpx
import pytest

from tests.stress import crashes, fuzzing, outages, replicas
from tests.support.api import Api
from tests.support.server import Server


def test_a_full_disk_gives_503_until_there_is_room(tmp_path, orl):
    with (
        outages.small_disk() as disk,
        Server(tmp_path, database_url=f"sqlite:///{disk}/kedface.db") as server,
    ):
        outages.full_disk(server, disk, orl)


@pytest.mark.slow
def test_kill_9_loses_no_answered_enrolment(tmp_path, orl):
    with Server(tmp_path) as server:
        crashes.kill_during_enrolment(server, orl, rounds=1)


@pytest.mark.slow
def test_kill_9_loses_no_answered_sighting(tmp_path, database_url, orl):
    with Server(tmp_path, database_url=database_url) as server:
        crashes.kill_during_matching(server, orl, rounds=3)


@pytest.mark.slow
def test_schemathesis_finds_no_fault(tmp_path, postgres):
    with Server(tmp_path, database_url=postgres.new_database()) as server:
        fuzzing.run_schemathesis(server, fuzzing.KEEPING_THE_KEY, "examples,fuzzing", examples=4)


@pytest.mark.slow
def test_workers_share_one_sqlite_file_and_their_metrics(tmp_path, orl):
    with Server(tmp_path, workers=2) as server:
        # A new connection for each request, which either worker may accept.
        limits = httpx.Limits(max_keepalive_connections=0)
        with httpx.Client(base_url=server.url, limits=limits, timeout=60, trust_env=False) as http:
            replicas.write_then_read([Api(http)] * 2, orl, rounds=20)
        assert 'kedface_stage_seconds_count{stage="store"} 4.0' in server.api.get("/metrics").text
        assert server.stop() == 0
