"""The service behind PgBouncer in transaction mode, where every statement may change session."""

import os
import shutil
import subprocess
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress

import psycopg

from tests.support.api import ok
from tests.support.processes import free_port, needed, wait_for
from tests.support.server import api_of, service_in

CONFIGURATION = """
[databases]
* = host=127.0.0.1 port={postgres} user=kedface
[pgbouncer]
listen_addr = 127.0.0.1
listen_port = {port}
unix_socket_dir =
auth_type = any
pool_mode = transaction
default_pool_size = 3
server_round_robin = 1
"""


@contextmanager
def pgbouncer(postgres, database):
    program = shutil.which("pgbouncer") or shutil.which("pgbouncer", path="/usr/sbin")
    port, file = free_port(), postgres.folder / "pgbouncer.ini"
    file.write_text(CONFIGURATION.format(postgres=postgres.port, port=port))
    url = f"postgresql://kedface@127.0.0.1:{port}/{database}"
    user = ["--user", "nobody"] if os.geteuid() == 0 else []  # it refuses to run as root

    def answers():
        with suppress(psycopg.OperationalError), psycopg.connect(url):
            return True

    with subprocess.Popen([needed(program, "PgBouncer"), "--quiet", *user, file]) as process:
        try:
            wait_for(answers)
            yield url
        finally:
            process.kill()


def test_all_calls_work_behind_pgbouncer(postgres, tmp_path, shared_engines, orl):
    postgres.new_database("pooled")
    with (
        pgbouncer(postgres, "pooled") as url,
        service_in(tmp_path, database_url=url) as service,
        api_of(service) as api,
        ThreadPoolExecutor(8) as pool,
    ):
        limited = api.new_key("enroll", rate_limit=1000)

        def manage(number):
            subject = ok(limited.post("/v1/subjects", name=f"Visitor {number}"))["id"]
            ok(limited.delete(f"/v1/subjects/{subject}"))

        ada = ok(limited.enroll(orl(1, 1), "Ada"))["subject_id"]
        list(pool.map(manage, range(20)))
        assert list(pool.map(limited.name_of, [orl(1, 3)] * 8)) == ["Ada"] * 8
        assert api.get(f"/v1/subjects/{ada}/export").status_code == 200
