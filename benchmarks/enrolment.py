"""Enrolling a staff list over HTTP, beside an earlier commit of kedface."""

import io
import subprocess
import tempfile
import zipfile
from collections import defaultdict
from collections.abc import Iterator
from contextlib import ExitStack
from dataclasses import replace
from pathlib import Path

from benchmarks.bench import Bench, Table, in_rounds, kedface
from benchmarks.rivals import CLIENTS
from benchmarks.servers import ROOT, Tally, form, milliseconds

ROUNDS = 10
NOW = "this tree"


def enrolment(bench: Bench, commit: str, people: int) -> Iterator[Table]:
    """Each service starts empty. Half of the people come from one client, and half from several."""
    portraits = bench.portraits(bench.enrolled, people)
    forms = [form(one.path.read_bytes(), subject=one.person, face_index="0") for one in portraits]
    tallies: dict[tuple[str, int], Tally] = defaultdict(Tally)
    with ExitStack() as stack:
        work = Path(stack.enter_context(tempfile.TemporaryDirectory(dir=bench.work)))
        programs = {
            NOW: kedface(bench.settings(work / "now")),
            commit: replace(kedface(bench.settings(work / "before")), folder=_tree(commit, work)),
        }
        servers = {name: stack.enter_context(bench.run(one)) for name, one in programs.items()}
        for number, part in enumerate(bench.progress(in_rounds(forms, 2 * ROUNDS), "Taking turns")):
            clients = (1, CLIENTS)[number % 2]
            for name, server in servers.items():
                tallies[name, clients].take(server, "/v1/enroll", part, clients)
    rows: list[dict[str, object]] = [
        {
            "service": name,
            "clients": clients,
            "enrolments/s": len(tally.answers) / tally.seconds,
            "ratio": tallies[commit, clients].seconds / tally.seconds,
            "p50 ms": milliseconds(tally.answers),
            "CPU ms": 1000 * tally.cpu_seconds / len(tally.answers),
        }
        for (name, clients), tally in tallies.items()
    ]
    yield f"{len(forms)} people, one photo each", rows


def _tree(commit: str, work: Path) -> Path:
    """That commit's files, from git's history."""
    archive = subprocess.check_output(["git", "archive", "--format=zip", "-0", commit], cwd=ROOT)
    zipfile.ZipFile(io.BytesIO(archive)).extractall(tree := work / "tree")
    # Release 0.1.0 imports a HEIC decoder that is no longer installed. Its successor stands in.
    (tree / "pi_heif.py").write_text("from pillow_heif import register_heif_opener\n")
    return tree
