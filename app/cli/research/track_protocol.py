"""`kedface evaluate tracks`: whether the error rate holds for a whole clip."""

from pathlib import Path
from typing import Annotated

import typer

from app.cli.research.error_rates import People
from app.cli.research.reports import REPORT, CacheFolder, ModelName, Out, model_job, publish
from app.cli.research.train import Threads

LENGTHS = [5, 100]


def tracks(
    folder: Annotated[Path, typer.Argument(help="LFW, or another folder per person.")],
    out: Out = REPORT,
    model: ModelName = None,
    frames: Annotated[
        list[int], typer.Option(min=1, max=300, help="A clip's length. Give it once for each.")
    ] = LENGTHS,
    clips: Annotated[
        int | None, typer.Option(min=1, help="Film only this many probes.", show_default="all")
    ] = None,
    any_frame_clips: Annotated[
        int | None,
        typer.Option(min=0, help="Decide each frame, which is slow, for only this many clips."),
    ] = None,
    people: People = None,
    cache: CacheFolder = None,
    threads: Threads = None,
) -> None:
    """Film each probe as a synthetic clip, and decide on its track, one frame and every frame."""
    from core.data.lfw import single_sample_split
    from core.data.samples import read_folder
    from core.evaluation.people import selected, with_single_sample_roles
    from core.evaluation.protocols.tracks import evaluate_tracks

    samples, which = selected(read_folder(folder), people)
    samples = (
        single_sample_split(folder) if which == "lfw-test" else with_single_sample_roles(samples)
    )
    with model_job(model, out, cache, threads) as read:
        report = evaluate_tracks(read, samples, frames, clips, any_frame_clips)
    publish(report.with_facts({"people": which}), out)
