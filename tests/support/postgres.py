"""A private Postgres on a free port of the loopback address."""

import itertools
import os
import shutil
import subprocess
import tempfile
from pathlib import Path

import psycopg

from tests.support.processes import free_port


def find_postgres():
    """The folder with `initdb`: TEST_POSTGRES_BIN, the PATH, or where Debian puts it."""
    if chosen := os.environ.get("TEST_POSTGRES_BIN"):
        return Path(chosen)
    if initdb := shutil.which("initdb"):
        return Path(initdb).resolve().parent
    installed = Path("/usr/lib/postgresql").glob("*/bin/initdb")
    newest = max(installed, key=lambda path: float(path.parts[-3]), default=None)
    return newest and newest.parent


class Postgres:
    """`with Postgres() as postgres:` runs one; `new_database()` gives an empty database's URL."""

    def __init__(self, bin_dir=None, parent=None, *, durable=False, options="", password=None):
        self.bin_dir = bin_dir or find_postgres()
        self.folder = Path(tempfile.mkdtemp(prefix="kedface-postgres-", dir=parent))
        self.port = free_port()
        self._options = f"-c fsync={'on' if durable else 'off'} {options}"
        self._names = (f"gallery_{number}" for number in itertools.count())
        self._password = password
        self._user = {}
        if os.geteuid() == 0:  # Postgres refuses to run as root
            shutil.chown(self.folder, "nobody")
            self._user = {"user": "nobody", "extra_groups": []}

    def __enter__(self):
        access = ["--auth=trust"]
        if self._password:
            (self.folder / "password").write_text(self._password)
            access = ["--auth=scram-sha-256", "--pwfile=password"]
        self._run("initdb", "--no-sync", "-U", "kedface", "-E", "UTF8", "--locale=C", *access)
        self.start()
        return self

    def __exit__(self, *_):
        self.stop("immediate")
        shutil.rmtree(self.folder)

    def start(self):
        listen = f"-p {self.port} -c listen_addresses=127.0.0.1 -c unix_socket_directories=''"
        log = self.folder / "log"
        self._run("pg_ctl", "start", "-w", "-l", log, "-o", f"{listen} {self._options}")

    def stop(self, mode="fast"):
        if (self.folder / "data" / "postmaster.pid").exists():
            self._run("pg_ctl", "stop", "-w", "-m", mode)

    def url(self, name):
        return f"postgresql://kedface@127.0.0.1:{self.port}/{name}"

    def new_database(self, name=None):
        name = name or next(self._names)
        self.execute(f"CREATE DATABASE {name}")
        return self.url(name)

    def drop(self, url):
        self.execute(f"DROP DATABASE {url.rpartition('/')[2]} WITH (FORCE)")

    def execute(self, statement):
        url = self.url("postgres")
        with psycopg.connect(url, password=self._password, autocommit=True) as connection:
            connection.execute(statement)

    def _run(self, program, *arguments):
        command = [self.bin_dir / program, "-D", self.folder / "data", *arguments]
        done = subprocess.run(
            command, cwd=self.folder, capture_output=True, text=True, **self._user
        )
        assert done.returncode == 0, done.stdout + done.stderr
