"""`kedface evaluate single-sample`: the service's own decisions, beside plain cosine."""

from pathlib import Path
from typing import Annotated

import typer

from app.cli.reports import CacheFolder, Out, job, publish
from app.cli.train import Root, Threads, runtime


def single_sample(
    source: Annotated[
        Path, typer.Argument(help="LFW or another folder per person, or a manifest with roles.")
    ],
    out: Out = Path("report"),
    model: Annotated[str, typer.Option(help="neural, classic or a model file.")] = "neural",
    pairs: Annotated[
        Path | None, typer.Option(help="LFW's pairs.txt. Pairs with a train person are left out.")
    ] = None,
    simpler: Annotated[
        str | None, typer.Option(help="A model on fewer features, to show what the others add.")
    ] = None,
    root: Root = None,
    cache: CacheFolder = None,
    threads: Threads = None,
) -> None:
    """Enrol one photo each, then try members and strangers: clear, occluded and poorly shot."""
    from app.service.engines import read_model
    from core.data.lfw import is_train_person, read_pairs, single_sample_split
    from core.data.samples import read_samples
    from core.engine import Engine
    from core.evaluation.baseline import Baseline
    from core.evaluation.protocols import single_sample as protocol

    samples = single_sample_split(source) if source.is_dir() else read_samples(source, root)
    listed = [
        pair
        for pair in (read_pairs(pairs, root or source) if pairs else [])
        if not (is_train_person(pair.first.person) or is_train_person(pair.second.person))
    ]
    other = read_model(simpler).model if simpler else None
    engine = Engine.open(read_model(model).model, runtime())
    baseline = Baseline.open(runtime()) if engine.model.pipeline == "neural" else None
    with job(out, cache, threads) as reader:
        report = protocol.single_sample(reader, engine, samples, baseline, listed, other)
    publish(report, out)
