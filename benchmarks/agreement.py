"""How many of an exact search's decisions a shortlist keeps, for clear and for occluded probes."""

import json
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import closing
from dataclasses import dataclass
from statistics import mean

import faiss
from sqlalchemy import Connection, text

from app.gallery.index import feed
from app.gallery.queries import collections, templates
from app.gallery.records import Collection
from app.service.runtime.opening import open_service
from app.settings import Settings
from benchmarks.bench import COLLECTION, Bench, Gallery, Table
from core.arrays import Floats
from core.data.samples import CLEAR
from core.pipeline.decision import alike
from core.scoring.template import Templates
from core.scoring.thresholds import SHORTLIST, identify_threshold

CONDITIONS = (CLEAR, "mask", "sunglasses")

Search = Callable[[Floats], list[list[int]]]


@dataclass(frozen=True)
class _Outcome:
    shortlist: list[int]
    first: str
    name: str | None


def agreement(
    bench: Bench, galleries: Mapping[str, Gallery], breadths: Sequence[int] = ()
) -> Iterator[Table]:
    """With `breadths`, also for an HNSW index on pgvector's table at each `hnsw.ef_search`."""
    clear = bench.faces.read(bench.probes, "Probes")
    sets = (bench.faces.altered(clear, c) for c in CONDITIONS)
    probes = {kind: own.probes[own.found] for kind, own in zip(CONDITIONS, sets, strict=True)}
    rows = [
        {"gallery": name} | row
        for name, gallery in galleries.items()
        for row in _rows(bench, gallery, probes, breadths)
    ]
    yield "Agreement with an exact search, real templates among synthetic ones", rows


def _rows(
    bench: Bench, gallery: Gallery, probes: Mapping[str, Templates], breadths: Sequence[int]
) -> Iterator[dict[str, object]]:
    model = bench.engine.model
    with (
        closing(open_service(Settings.model_validate(gallery))) as service,
        service.database.read() as connection,
    ):
        collection = collections.find(connection, COLLECTION)
        assert collection is not None
        service.index.refresh(connection, [collection], model.id)

        def compared(index: str, search: Search) -> Iterator[dict[str, object]]:
            for kind, own in bench.progress(probes.items(), f"Searching: {index}"):
                began = time.perf_counter()
                shortlists = search(own.vectors[:, 0])
                spent = 1000 * (time.perf_counter() - began) / len(own)
                found = _decided(bench, connection, collection, own, shortlists)
                yield {"index": index, "probes": kind, **_kept(exact[kind], found), "ms": spent}

        exactly = _exact_search(connection, feed.Source(collection.id, model.id), model.dimension)
        exact = {
            kind: _decided(bench, connection, collection, own, exactly(own.vectors[:, 0]))
            for kind, own in probes.items()
        }
        yield from compared(
            service.settings.index,
            lambda vectors: service.index.search(
                connection, collection, model.id, vectors, SHORTLIST
            ),
        )
        for breadth, search in _graph_searches(connection, model.dimension, breadths):
            yield from compared(f"HNSW, ef_search {breadth}", search)


def _exact_search(connection: Connection, source: feed.Source, dimension: int) -> Search:
    flat = faiss.IndexIDMap(faiss.IndexFlatIP(dimension))
    for batch in feed.all_vectors(connection, source):
        flat.add_with_ids(batch.vectors, batch.added)
    return lambda vectors: [row[row > 0].tolist() for row in flat.search(vectors, SHORTLIST)[1]]


def _graph_searches(
    connection: Connection, dimension: int, breadths: Sequence[int]
) -> Iterator[tuple[int, Search]]:
    """The index is made in a transaction that is undone."""
    if not breadths:
        return
    column = f"(key::halfvec({dimension}))"
    nearest = text(
        f"SELECT face_number FROM key_vectors ORDER BY {column} <#> CAST(:vector AS halfvec) "
        f"LIMIT {SHORTLIST}"
    )

    def search(vectors: Floats) -> list[list[int]]:
        rows = map(json.dumps, vectors.tolist())
        return [list(connection.scalars(nearest, {"vector": row})) for row in rows]

    connection.exec_driver_sql(
        "BEGIN; SET LOCAL maintenance_work_mem = '1GB'; SET LOCAL enable_seqscan = off; "
        f"CREATE INDEX ON key_vectors USING hnsw ({column} halfvec_ip_ops)"
    )
    for breadth in breadths:
        connection.exec_driver_sql(f"SET LOCAL hnsw.ef_search = {breadth}")
        yield breadth, search
    connection.exec_driver_sql("ROLLBACK")


def _decided(
    bench: Bench,
    connection: Connection,
    collection: Collection,
    probes: Templates,
    shortlists: list[list[int]],
) -> list[_Outcome]:
    engine, size = bench.engine, collection.face_count
    threshold = identify_threshold(collection.false_name_rate, collection.false_match_rate, size)
    outcomes = []
    for row, numbers in enumerate(shortlists):
        faces = templates.of_faces(connection, engine.model.id, numbers)
        owned = [face.template for face in faces], [face.subject for face in faces]
        best = engine.matcher.identify(probes[row : row + 1], *owned, size)[0]
        outcomes.append(
            _Outcome(numbers, best.subject, best.subject if alike([best], threshold) else None)
        )
    return outcomes


def _kept(exact: list[_Outcome], found: list[_Outcome]) -> dict[str, object]:
    pairs = list(zip(exact, found, strict=True))
    shared = (len({*a.shortlist} & {*b.shortlist}) / len(a.shortlist) for a, b in pairs)
    return {
        "count": len(pairs),
        "same decision %": 100.0 * mean(a.name == b.name for a, b in pairs),
        "named exactly": sum(a.name is not None for a in exact),
        "names lost": sum(a.name not in (None, b.name) for a, b in pairs),
        "same first candidate %": 100.0 * mean(a.first == b.first for a, b in pairs),
        "same shortlist %": 100 * mean(shared),
    }
