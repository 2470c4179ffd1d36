"""python -m tests.stress [TRIAL ...] [--database sqlite|postgres]"""

import argparse
import tempfile
from contextlib import ExitStack
from pathlib import Path

import pytest

from app.workers import DEFAULT_WORKERS
from tests.stress import crashes, fuzzing, memory, outages, replicas
from tests.support import data
from tests.support.postgres import Postgres
from tests.support.server import Server

DATABASES = ("sqlite", "postgres")
ON_ONE_SERVER = {
    "crashes": crashes.kill_during_enrolment,
    "kills": crashes.kill_during_matching,
    "fuzzing": fuzzing.fuzz,
    "long-run": memory.long_run,
    "giant-uploads": memory.giant_uploads,
}
TRIALS = ("replicas", "restart", "full-disk", *ON_ONE_SERVER)


def run(trial, database):
    photos = data.orl_folder()

    def orl(person, photo):
        return (photos / f"s{person}" / f"{photo}.pgm").read_bytes()

    with ExitStack() as stack:
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="kedface-stress-")))
        disk = stack.enter_context(outages.small_disk()) if trial == "full-disk" else None
        settings = {"database_url": disk and f"sqlite:///{disk}/kedface.db"}
        if database == "postgres":
            postgres = stack.enter_context(Postgres(parent=disk, durable=True))
            settings["database_url"] = postgres.new_database()
        if trial == "giant-uploads":
            settings["threads"] = 16  # so that the budget bounds memory, and not a want of cores
        workers = DEFAULT_WORKERS if trial == "kills" else 1
        server = stack.enter_context(Server(folder, workers=workers, **settings))
        match trial:
            case "replicas":
                second = stack.enter_context(Server(folder, **settings))
                return replicas.write_then_read([server.api, second.api], orl)
            case "restart":
                return outages.postgres_restart(server, postgres, orl)
            case "full-disk":
                return outages.full_disk(server, disk, orl)
        return ON_ONE_SERVER[trial](server, orl)


def main():
    parser = argparse.ArgumentParser(usage=__doc__)
    parser.add_argument("trials", nargs="*", metavar="TRIAL", help=", ".join(TRIALS))
    parser.add_argument("--database", choices=DATABASES, help="by default both")
    asked = parser.parse_args()
    if unknown := set(asked.trials) - set(TRIALS):
        parser.error(f"no such trial: {', '.join(unknown)}")
    for trial in asked.trials or TRIALS:
        for database in [asked.database] if asked.database else DATABASES:
            if (trial, database) != ("restart", "sqlite"):
                try:
                    seen = run(trial, database)
                except pytest.skip.Exception as reason:
                    seen = f"skipped, since {reason}"
                print(f"{trial} on {database}: {seen}", flush=True)


main()
