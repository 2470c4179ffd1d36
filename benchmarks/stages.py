"""Where the time of one identify goes, by the service's own metrics."""

import time
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import replace
from statistics import mean

from prometheus_client.parser import text_string_to_metric_families

from benchmarks.bench import Bench, Table, kedface
from benchmarks.servers import Server
from benchmarks.throughput import large_forms
from core.arrays import Floats
from core.features.view import View
from core.vision.decode import open_photo

AFTER_THE_NETWORKS = ("project", "shortlist", "match")


def stages(bench: Bench, large: int) -> Iterator[Table]:
    sets = {"as they are": bench.forms, "at 12 megapixels": large_forms(bench, large)}
    with bench.run(kedface(bench.gallery(len(bench.real), len(bench.real)))) as server:
        columns = {kind: _measured(server, forms) for kind, forms in sets.items()}
    projecting = _projecting(bench)
    for spent in columns.values():
        spent["embed"] -= projecting
        spent["project"] = projecting
        after = sum(spent[stage] for stage in AFTER_THE_NETWORKS)
        spent["after the networks, %"] = 100 * after / spent["request"]
    rows = [
        {"stage": stage, **{kind: spent[stage] for kind, spent in columns.items()}}
        for stage in columns["as they are"]
    ]
    yield f"Mean milliseconds a request, one client, {len(bench.real):,} enrolled", rows


def _measured(server: Server, forms: Sequence[bytes]) -> dict[str, float]:
    server.identify(forms[:8])
    before = _stage_seconds(server)
    request = 1000 * mean(answer.seconds for answer in server.identify(forms))
    spent = {k: 1000 * s / len(forms) for k, s in (_stage_seconds(server) - before).items()}
    own = {
        "decode": spent["decode"],
        "detect": spent["detect"],
        "embed": spent["describe"],
        "project": 0,
        "shortlist": spent["shortlist"],
        "match": spent["match"],
    }
    return own | {"HTTP, key and audit": request - sum(own.values()), "request": request}


def _stage_seconds(server: Server) -> Counter[str]:
    families = text_string_to_metric_families(server.ask("GET", "/metrics").body.decode())
    return Counter(
        {
            sample.labels["stage"]: sample.value
            for family in families
            for sample in family.samples
            if sample.name == "kedface_stage_seconds_sum"
        }
    )


def _projecting(bench: Bench) -> float:
    """Milliseconds a photo in the service's stage `describe` that are not spent on features.

    That is the projection, and with it the reading of covers and quality.
    """
    engine, seconds = bench.camera.engine, 0.0

    def uncounted(views: Sequence[View]) -> list[Floats]:
        nonlocal seconds
        began = time.perf_counter()
        features = engine.extract(views)
        seconds -= time.perf_counter() - began
        return features

    timed = replace(engine, extract=uncounted)
    for probe in bench.probes:
        faces = engine.detect(photo := open_photo(probe.path.read_bytes()))
        began = time.perf_counter()
        timed.describe(photo, faces)
        seconds += time.perf_counter() - began
    return 1000 * seconds / len(bench.probes)
