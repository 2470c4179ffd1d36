"""`kedface distil`: the two networks of the embedded pipeline."""

from importlib.util import find_spec
from pathlib import Path
from typing import Annotated

import typer

from app.cli.progress import progress_bars
from app.cli.research.train import runtime
from core.errors import KedfaceError

commands = typer.Typer()


@commands.command()
def distil(
    lfw: Annotated[Path, typer.Argument(help="The LFW folder.", exists=True, file_okay=False)],
    out: Annotated[Path, typer.Option(help="The folder for the ONNX files.", file_okay=False)],
    work: Annotated[
        Path, typer.Option(help="The folder that a stopped run resumes from.", file_okay=False)
    ],
    composites: Annotated[int, typer.Option(min=1, help="Made-up faces to learn from.")] = 80_000,
    detector_steps: Annotated[int, typer.Option(min=1, help="Batches of scenes.")] = 7000,
    embedder_steps: Annotated[int, typer.Option(min=1, help="Batches of 128 faces.")] = 12_000,
) -> None:
    """Train the embedded pipeline's networks from scratch, with YuNet and SFace as teachers."""
    if find_spec("torch") is None:
        raise KedfaceError("Training networks needs PyTorch. Install it: pip install torch")
    from core.data.samples import read_folder
    from core.training.distillation.stages import Effort, distil
    from core.training.distillation.validation import FALSE_MATCH_RATE

    effort = Effort(composites, detector_steps, embedder_steps)
    with progress_bars() as progress:
        figures = distil(read_folder(lfw), effort, out, work, runtime(), progress)
    typer.echo(f"Wrote detector.onnx and embedder.onnx to {out}.")
    for row in figures:
        typer.echo(
            f"Held-out people, {row.condition}: {row.found:.1%} found, landmarks out by "
            f"{row.landmark_error:.1%} of the eye distance, {row.labelled:.1%} labelled so, "
            f"{row.verified:.1%} verified at a false match rate of {FALSE_MATCH_RATE:g}."
        )
