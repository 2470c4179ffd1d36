"""`kedface train`. Heavy imports wait for the command, so that `--help` answers at once."""

import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

import typer

from core.errors import DataError

if TYPE_CHECKING:
    from core.data.reader import Reader
    from core.networks.runtime import Runtime

commands = typer.Typer()

Out = Annotated[Path, typer.Option(help="The model file to write.", dir_okay=False)]
Root = Annotated[
    Path | None, typer.Option(help="Where a manifest's paths start. [default: its folder]")
]
Threads = Annotated[
    int | None, typer.Option(min=1, help="Photos worked on at once. [default: one a core]")
]
Count = Annotated[int | None, typer.Option(min=1)]


@commands.command()
def train(
    source: Annotated[Path, typer.Argument(help="A folder per person, or a CSV manifest.")],
    out: Out,
    pipeline: Annotated[
        Literal["neural", "classic"], typer.Option(help="Sets the detector and the defaults.")
    ] = "neural",
    feature: Annotated[
        list[str] | None,
        typer.Option(help="NAME or NAME:KERNEL (linear, rbf, chi-square). Repeat it for MKED."),
    ] = None,
    projection: Literal["kda", "dslfda", "slda", "lfda", "lpp", "lda", "pca"] = "kda",
    dimension: Count = None,
    shrinkage: Annotated[float | None, typer.Option(min=1e-6, help="KDA's ridge.")] = None,
    basis_size: Annotated[
        int | None, typer.Option(min=10, help="The most coordinates for one kernel.")
    ] = None,
    exact_basis: Annotated[
        bool, typer.Option(help="Let the model file hold single photos' features.")
    ] = False,
    atoms: Annotated[int | None, typer.Option(min=0, help="Atoms for each kind of cover.")] = None,
    photos_per_person: Count = None,
    lfw_train: Annotated[
        bool, typer.Option(help="Use only the half of LFW's people that evaluation never sees.")
    ] = False,
    append_to: Annotated[
        str | None,
        typer.Option(help="Only add the manifest's new kinds of cover to this model, or neural."),
    ] = None,
    root: Root = None,
    cache: Annotated[
        Path | None, typer.Option(help="Keep features in this folder for the next run.")
    ] = None,
    threads: Threads = None,
) -> None:
    """Learn a model from labelled photos. Enrolling people needs no training."""
    from app.service.engines import read_model
    from core.data.cache import Cache
    from core.data.lfw import is_train_person
    from core.data.samples import for_training, read_samples
    from core.model.file import save_model
    from core.training.append import append_covers
    from core.training.recipe import DEFAULTS, Term
    from core.training.train import Trainer

    samples = for_training(read_samples(source, root))
    samples = [sample for sample in samples if not lfw_train or is_train_person(sample.person)]
    chosen = {
        "dimension": dimension,
        "shrinkage": shrinkage,
        "basis_size": basis_size,
        "atoms": atoms,
        "photos_per_person": photos_per_person,
    }
    recipe = replace(
        DEFAULTS[pipeline],
        projection=projection,
        exact_basis=exact_basis,
        **{name: value for name, value in chosen.items() if value is not None},  # type: ignore[arg-type]
    )
    if feature:
        recipe = replace(recipe, terms=tuple(map(Term.parse, feature)), kernel_weights=None)
    check_writable(out)
    with reading(threads) as reader:
        trainer = Trainer(runtime(), reader, Cache(cache) if cache else None)
        if append_to:
            model = append_covers(trainer, read_model(append_to).model, samples, recipe)
        else:
            model = trainer.train(samples, recipe)
    model = save_model(model, out)
    kernels = zip(model.features, model.projection.weights, strict=True)
    print(f"Wrote {out}: model {model.id}, {out.stat().st_size / 1e6:.1f} MB.")
    print("Kernel weights:", ", ".join(f"{name} {weight:.2f}" for name, weight in kernels))
    print("Kinds of cover:", ", ".join(model.classifier.atoms))
    print(support(model.calibration.pairs))


def support(pairs: int) -> str:
    from core.training.impostor_curve import lowest_rate

    return (
        f"Thresholds rest on {pairs:,} pairs of different people. That measures false match rates "
        f"down to 1 in {1 / lowest_rate(pairs):,.0f}; lower ones are extrapolated."
    )


def check_writable(out: Path) -> None:
    """Before the long work, not after it."""
    if not (out.parent.is_dir() and os.access(out.parent, os.W_OK)):
        raise DataError(f"Cannot write {out}: {out.parent} is not a folder that you may write to.")


def runtime() -> "Runtime":
    from app.settings import load_settings
    from core.networks.runtime import Runtime

    settings = load_settings()
    return Runtime(settings.weights_dir, provider=settings.provider)


@contextmanager
def reading(threads: int | None) -> Iterator["Reader"]:
    """Shows progress, and afterwards lists the photos that were left out."""
    import cv2

    from app.cli.progress import progress_bars
    from app.settings import usable_cores
    from core.data.reader import Reader

    cv2.setNumThreads(1)
    reader = Reader()
    try:
        with progress_bars() as track:
            reader = Reader(threads or usable_cores(), track)
            yield reader
    finally:
        for problem in reader.problems.values():
            print(f"Left out {str(problem.path)!r}: {problem.reason}", file=sys.stderr)
        if reader.problems:
            print(f"Left out {len(reader.problems):,} photos in all.", file=sys.stderr)
