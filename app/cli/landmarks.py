"""`kedface train-landmarks`: the regressor that the classic pipeline aligns faces with."""

from pathlib import Path
from typing import Annotated

import typer

from app.cli.progress import progress_bars

commands = typer.Typer()


@commands.command(hidden=True)
def train_landmarks(
    lfw: Annotated[Path, typer.Argument(help="The LFW folder.", exists=True, file_okay=False)],
    out: Annotated[Path, typer.Option(help="The file to write.", dir_okay=False)],
    weights_dir: Annotated[
        Path | None, typer.Option(envvar="KEDFACE_WEIGHTS_DIR", help="Where YuNet's file is.")
    ] = None,
) -> None:
    """Fit the packaged landmark regressor to YuNet's landmarks on LFW's train people."""
    from core.data.lfw import single_sample_split
    from core.data.samples import by_person, for_training
    from core.detection.search import NetworkSearch
    from core.detection.yunet import YuNet
    from core.networks.runtime import Runtime
    from core.training.landmark_regression import fit_regressor, gather_examples

    teacher = NetworkSearch(YuNet.open(Runtime(weights_dir)))
    samples = [photos[0] for photos in by_person(for_training(single_sample_split(lfw))).values()]
    with progress_bars() as track:
        regressor, accuracy = fit_regressor(gather_examples(samples, teacher, track), track)
    regressor.save(out)
    typer.echo(
        f"Wrote {out}. On {accuracy.faces} people kept out of the fit, its landmarks are "
        f"{accuracy.mean_error:.1%} of the eye distance from YuNet's; it accepts "
        f"{accuracy.faces_kept:.1%} of their faces and {accuracy.others_kept:.1%} of other boxes."
    )
