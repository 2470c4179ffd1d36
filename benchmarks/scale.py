"""Identify, enrol and delete over HTTP, as the gallery grows or its shortlist moves."""

import itertools
import threading
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from pathlib import Path

import psutil

from benchmarks.bench import COLLECTION, Bench, Gallery, Table, in_rounds, kedface
from benchmarks.galleries import SYNTHETIC
from benchmarks.servers import Answer, Server, form, milliseconds
from core.data.samples import Role

ROUNDS = 6


def of_sizes(bench: Bench, sizes: Sequence[int]) -> dict[str, Gallery]:
    """At most half of each is real."""
    return {f"{size:,}": bench.gallery(size, size // 2) for size in sizes}


def scale(bench: Bench, galleries: Mapping[str, Gallery], changes: int) -> Iterator[Table]:
    """Ratios are to the first gallery."""
    servers, starts = {}, {}
    answers: dict[tuple[str, str], list[Answer]] = defaultdict(list)
    enrolled = {one.person for one in bench.enrolled}
    probes = (one for one in bench.samples if one.role == Role.PROBE)
    strangers_first = sorted(probes, key=lambda one: one.person in enrolled)
    newcomers = [one.path.read_bytes() for one in bench.portraits(strangers_first, changes)]
    with ExitStack() as stack:
        for name, gallery in galleries.items():
            _into_the_page_cache(Path(gallery["data_dir"]))
            servers[name] = server = stack.enter_context(
                bench.run(kedface(gallery | {"workers": "1"}))
            )
            starts[name] = server.age()
            server.identify(bench.forms[:4])
        for part in bench.progress(in_rounds(bench.forms, ROUNDS), "Taking turns"):
            for name, server in servers.items():
                answers[name, "identify"] += server.identify(part)
                answers[name, "meanwhile"] += _meanwhile(server, part, newcomers)
        for photo in bench.progress(newcomers, "Enrolling and deleting"):
            for name, server in servers.items():
                answers[name, "enrol"].append(_come_and_go(server, photo))
                answers[name, "delete"].append(_delete_an_old_subject(server))

        def ratio(name: str, call: str) -> float:
            first = next(iter(servers))
            return milliseconds(answers[name, call]) / milliseconds(answers[first, call])

        rows: list[dict[str, object]] = [
            {
                "gallery": name,
                "identify p50 ms": milliseconds(answers[name, "identify"]),
                "ratio": ratio(name, "identify"),
                "p99 ms": milliseconds(answers[name, "identify"], 99),
                "during changes p50 ms": milliseconds(answers[name, "meanwhile"]),
                "during changes p99 ms": milliseconds(answers[name, "meanwhile"], 99),
                "enrol p50 ms": milliseconds(answers[name, "enrol"]),
                "enrol ratio": ratio(name, "enrol"),
                "delete p50 ms": milliseconds(answers[name, "delete"]),
                "memory MB": server.process.memory_info().rss / 1e6,
                "start s": starts[name],
            }
            for name, server in servers.items()
        ]
    yield f"One client, {len(bench.forms)} photos, real templates among synthetic ones", rows


def _into_the_page_cache(folder: Path) -> None:
    """As for a database in use, if it fits. Otherwise the disk would be measured."""
    for path in folder.glob("*.db"):
        if path.stat().st_size > psutil.virtual_memory().available:
            continue
        with path.open("rb") as file:
            while file.read(1 << 20):
                pass


def _come_and_go(server: Server, photo: bytes) -> Answer:
    """The answer to an enrolment, which is then undone."""
    enrolled = server.ask("POST", "/v1/enroll", form(photo, collection=COLLECTION, subject="new"))
    server.ask("DELETE", f"/v1/subjects/{enrolled.json()['subject_id']}")
    return enrolled


def _delete_an_old_subject(server: Server) -> Answer:
    """One whose search vector is in the index's first block, among the codes if there are any."""
    listed = server.ask("GET", f"/v1/subjects?collection={COLLECTION}&search={SYNTHETIC}&limit=1")
    return server.ask("DELETE", f"/v1/subjects/{listed.json()['items'][0]['id']}")


def _meanwhile(server: Server, forms: Sequence[bytes], photos: Sequence[bytes]) -> list[Answer]:
    """Identifies while a second client enrols and deletes as fast as it can."""
    done = threading.Event()

    def change() -> None:
        for photo in itertools.takewhile(lambda _: not done.is_set(), itertools.cycle(photos)):
            _come_and_go(server, photo)

    with ThreadPoolExecutor(1) as pool:
        changing = pool.submit(change)
        try:
            return server.identify(forms)
        finally:
            done.set()
            changing.result()
