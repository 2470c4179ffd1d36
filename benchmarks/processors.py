"""Whether a replica on another processor makes the same templates, and so the same decisions.

    python -m benchmarks.processors PHOTOS "qemu-x86_64 -cpu Nehalem" [--model embedded]

The second argument is what runs Python as that processor. It also rewrites the networks anew.
"""

import io
import shlex
import subprocess
import sys
from pathlib import Path
from typing import Annotated

import numpy as np
import typer

from app.settings import load_settings
from app.weights import runtime_for
from core.arrays import Floats
from core.data.samples import read_folder
from core.images.decode import open_photo
from core.model.file import load_model, packaged_model
from core.model.model import Pipeline
from core.pipeline.engine import Engine


def enrolled(photos: Path, model: Pipeline, count: int) -> Floats:
    """A row for each face: its template's views."""
    engine = Engine.open(load_model(packaged_model(model)), runtime_for(load_settings()))
    samples, templates = read_folder(photos), []
    for sample in samples[:: max(len(samples) // count, 1)][:count]:
        photo = open_photo(sample.path.read_bytes())
        templates += [engine.enrol(photo, face).template for face in engine.detect(photo)]
    return engine.matcher.read(templates).vectors


def main(
    photos: Annotated[Path, typer.Argument(help="A folder for each person.")],
    runner: Annotated[str | None, typer.Argument(help="A command to put before Python.")] = None,
    model: Annotated[Pipeline, typer.Option(help="The name of a packaged model.")] = "neural",
    count: Annotated[int, typer.Option(min=1, help="How many photos.")] = 200,
) -> None:
    """Print how far the two sets of templates are apart. With no runner, write this one out."""
    ours = enrolled(photos, model, count)
    if runner is None:
        np.save(written := io.BytesIO(), ours)
        sys.stdout.buffer.write(written.getvalue())
        return
    options = [str(photos), "--model", model, "--count", str(count)]
    command = [*shlex.split(runner), sys.executable, "-m", "benchmarks.processors", *options]
    theirs = np.load(io.BytesIO(subprocess.check_output(command)))
    if theirs.shape != ours.shape:
        raise SystemExit(f"{len(ours)} faces were found here, and {len(theirs)} there.")
    degrees = np.degrees(np.linalg.norm(ours - theirs, axis=2).max(axis=1))
    print(f"{len(ours)} faces: {(degrees < 0.05).sum()} templates are the same but for rounding.")
    print(f"The furthest are {degrees.max():.2f} degrees apart.")


if __name__ == "__main__":
    typer.run(main)
