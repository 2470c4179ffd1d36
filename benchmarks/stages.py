"""Where the time of one identify goes, by the service's own metrics."""

import time
from collections.abc import Iterator, Sequence
from statistics import mean

from prometheus_client.parser import text_string_to_metric_families

from benchmarks.bench import Bench, Table, forms_of, kedface
from benchmarks.floors import Rates, floors
from benchmarks.servers import Server
from benchmarks.throughput import AS_THEY_ARE, photo_sets
from core.images.decode import open_photo
from core.images.view import View
from core.pipeline.capture import Projected

AFTER_THE_NETWORKS = ("project", "shortlist", "match")
PROJECTED = 200


def stages(bench: Bench, large: int) -> Iterator[Table]:
    sets = photo_sets(bench, large)
    with bench.run(kedface(bench.gallery(len(bench.real), len(bench.real)))) as server:
        columns = {kind: _measured(server, forms_of(files)) for kind, files in sets.items()}
    projecting = _projecting(bench)
    for spent in columns.values():
        spent["embed"] -= projecting
        spent["project"] = projecting
        after = sum(spent[stage] for stage in AFTER_THE_NETWORKS)
        spent["after the networks, %"] = 100 * after / spent["request"]
    rates = Rates.measure()
    rows: dict[str, dict[str, object]] = {stage: {"stage": stage} for stage in columns[AS_THEY_ARE]}
    for kind, spent in columns.items():
        least = floors(bench.engine, bench.runtime, rates, sets[kind], len(bench.real))
        for stage, row in rows.items():
            row |= {kind: spent[stage], f"floor, {kind}": least.get(stage, "")}
    in_billions: dict[str, object] = {name: rate / 1e9 for name, rate in vars(rates).items()}
    yield "One core's best rates, in billions a second", [in_billions]
    yield f"Mean milliseconds a request, one client, {len(bench.real):,} enrolled", [*rows.values()]


def _measured(server: Server, forms: Sequence[bytes]) -> dict[str, float]:
    server.identify(forms[:8])
    before = _stage_seconds(server)
    request = 1000 * mean(answer.seconds for answer in server.identify(forms))
    after = _stage_seconds(server)
    spent = {stage: 1000 * (after[stage] - before[stage]) / len(forms) for stage in after}
    own = {
        "decode": spent["decode"],
        "detect": spent["detect"],
        "embed": spent["describe"],
        "project": 0,
        "shortlist": spent["shortlist"],
        "match": spent["match"],
        "record": spent["record"],
    }
    return own | {"HTTP and key": request - sum(own.values()), "request": request}


def _stage_seconds(server: Server) -> dict[str, float]:
    families = text_string_to_metric_families(server.ask("GET", "/metrics").body.decode())
    return {
        sample.labels["stage"]: sample.value
        for family in families
        for sample in family.samples
        if sample.name == "kedface_stage_seconds_sum"
    }


def _projecting(bench: Bench) -> float:
    """Milliseconds a photo from features to templates, which the service counts as `describe`.

    The networks run in between, as they do there, and leave the CPU's caches as cold.
    """
    engine, model, seconds = bench.engine, bench.engine.model, []
    for probe in bench.probes[:PROJECTED]:
        faces = engine.detect(photo := open_photo(probe.path.read_bytes()))
        if faces:
            views = [View(photo, face.landmarks) for face in faces]
            captures = engine.capture(views, as_references=False)
            began = time.perf_counter()
            Projected.of(captures, model.project).probes(model.acquisition.views, model.scorer)
            seconds.append(time.perf_counter() - began)
    return 1000 * mean(seconds)
