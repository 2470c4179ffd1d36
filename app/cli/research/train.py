"""`kedface train`. Heavy imports wait for the command, so that `--help` answers at once."""

import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal

import typer

from app.cli.research.served import best_packaged_model
from app.cli.table_options import Column, Encoding, Sheet, table_options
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
CacheFolder = Annotated[
    Path | None, typer.Option(help="Keep features in this folder for the next run.")
]
Count = Annotated[int | None, typer.Option(min=1)]
_own = partial(typer.Option, rich_help_panel="Your own network")

_NOT_COMPARED = (
    "Too few people have two photos to compare the new model with the packaged one. "
    "Use the packaged one, unless `kedface evaluate photos` on other people shows this one better."
)


@commands.command()
def train(
    source: Annotated[Path, typer.Argument(help="A folder per person, or a CSV manifest.")],
    out: Out,
    pipeline: Annotated[
        Literal["neural", "embedded", "classic"],
        typer.Option(help="Sets the detector and the defaults."),
    ] = "neural",
    detector: Annotated[
        str | None, typer.Option(help="yunet, own or viola-jones. [default: the pipeline's]")
    ] = None,
    network: Annotated[
        Path | None, _own(help="An ONNX face network to use in place of the pipeline's.")
    ] = None,
    input_size: Annotated[
        int | None, _own(min=16, max=1024, help="The side of its image. [default: its own, or 112]")
    ] = None,
    colour_order: Annotated[Literal["rgb", "bgr"], _own(case_sensitive=False)] = "rgb",
    input_mean: Annotated[float, _own(help="Taken off each pixel of 0 to 255.")] = 127.5,
    input_std: Annotated[float, _own(min=1e-6, help="Each pixel is then divided by it.")] = 127.5,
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
    atoms: Annotated[
        int | None, typer.Option(min=0, help="Atoms for each kind of occlusion.")
    ] = None,
    photos_per_person: Count = None,
    hold_out: Annotated[
        float,
        typer.Option(min=0, max=0.5, help="The share of people kept for comparing the models."),
    ] = 0.2,
    camera: Annotated[
        list[Path] | None,
        typer.Option(help="Photos of other people by one camera, for the margin. Repeat it."),
    ] = None,
    lfw_train: Annotated[
        bool, typer.Option(help="Use only the half of LFW's people that evaluation never sees.")
    ] = False,
    templates_of: Annotated[
        str | None, typer.Option(help="Keep this model's projection, so its templates still match.")
    ] = None,
    append_to: Annotated[
        str | None, typer.Option(help="Only add the manifest's new occlusions to this model.")
    ] = None,
    root: Root = None,
    column: Column = None,
    encoding: Encoding = None,
    sheet: Sheet = None,
    cache: CacheFolder = None,
    threads: Threads = None,
) -> None:
    """Learn a model from labelled photos. Enrolling people needs no training."""
    from app.service.models.engines import read_model
    from core.data.lfw import is_train_person
    from core.data.samples import for_training, read_samples
    from core.embedding.onnx_network import Convention
    from core.evaluation.comparison import compare_models
    from core.model.file import save_model
    from core.pipeline.engine import Engine
    from core.training.append import append_occlusions
    from core.training.recipe import DEFAULTS, Term
    from core.training.train import Trainer, held_out_people
    from core.training.users_network import with_network

    samples = for_training(read_samples(source, root, table_options(encoding, sheet, column)))
    samples = [sample for sample in samples if not lfw_train or is_train_person(sample.person)]
    cameras = [read_samples(photos) for photos in camera or []]
    convention = Convention(colour_order, input_mean, input_std, input_size)
    if convention != Convention() and not network:
        raise DataError("The options for a network's input need --network.")
    if network and (append_to or templates_of or pipeline == "classic"):
        raise DataError("--network goes with none of --append-to, --templates-of and classic.")
    if network and feature and not any(Term.parse(f, "onnx").feature == "onnx" for f in feature):
        raise DataError("With --network, one --feature must be `embedding`, which is its output.")
    chosen: dict[str, Any] = {
        "projection": projection,
        "exact_basis": exact_basis,
        "dimension": dimension,
        "shrinkage": shrinkage,
        "basis_size": basis_size,
        "atoms": atoms,
        "photos_per_person": photos_per_person,
    }
    check_writable(out)
    with reading(threads, cache) as reader:
        base = read_model(append_to).model if append_to else None
        recipe = DEFAULTS[base.pipeline if base else pipeline]
        recipe = replace(recipe, detector=detector or recipe.detector)
        if network:
            recipe = with_network(recipe, network, convention, samples, runtime(), reader)
        recipe = replace(recipe, **{k: value for k, value in chosen.items() if value is not None})
        if feature:
            own = "onnx" if network else "own" if pipeline == "embedded" else "sface"
            terms = tuple(Term.parse(text, own) for text in feature)
            recipe = replace(recipe, terms=terms, kernel_weights=None)
        comparison = None
        if base:
            model = append_occlusions(reader, Engine.open(base, runtime()), samples, recipe)
            model = save_model(model, out)
        else:
            samples, left_out = held_out_people(samples, hold_out)
            kept = read_model(templates_of).model if templates_of else None
            model = save_model(
                Trainer(runtime(), reader).train(samples, recipe, cameras, kept), out
            )
            if left_out:
                engines = (Engine.open(one, runtime()) for one in (model, best_packaged_model()))
                comparison = compare_models(reader, next(engines), next(engines), left_out)
            elif hold_out:
                comparison = _NOT_COMPARED
    kernels = zip(model.acquisition.features, model.projection.weights, strict=True)
    print(f"Wrote {out}: model {model.id}, {out.stat().st_size / 1e6:.1f} MB.")
    print("Kernel weights:", ", ".join(f"{name} {weight:.2f}" for name, weight in kernels))
    print("Kinds of occlusion:", ", ".join(model.scorer.atoms))
    print(support(model.calibration.pairs))
    if network:
        print(f"It needs {network.name} to serve: where it is now, or in KEDFACE_WEIGHTS_DIR.")
    if comparison:
        print(comparison)


def support(pairs: int) -> str:
    from core.training.impostor_curve import lowest_rate

    return (
        f"Thresholds rest on {pairs:,} pairs of different people. That measures false match rates "
        f"down to 1 in {1 / lowest_rate(pairs):,.0f}; lower ones are extrapolated."
    )


def check_writable(out: Path) -> None:
    """Raises if `out` cannot be written, so that a long run does not fail at its end."""
    if not (out.parent.is_dir() and os.access(out.parent, os.W_OK)):
        raise DataError(f"Cannot write {out}: {out.parent} is not a folder that you may write to.")


def runtime() -> "Runtime":
    from app.settings import load_settings
    from app.weights import runtime_for

    return runtime_for(load_settings())


@contextmanager
def reading(threads: int | None, cache: Path | None = None) -> Iterator["Reader"]:
    """Yields a photo reader with progress bars, then prints the photos that it left out."""
    import cv2

    from app.cli.progress import progress_bars
    from app.machine import usable_cores
    from core.data.cache import Cache
    from core.data.reader import Reader

    cv2.setNumThreads(1)
    reader = Reader()
    try:
        with progress_bars() as progress:
            reader = Reader(threads or usable_cores(), progress, Cache(cache) if cache else None)
            yield reader
    finally:
        for problem in reader.problems.values():
            print(f"Left out {str(problem.path)!r}: {problem.reason}", file=sys.stderr)
        if reader.problems:
            print(f"Left out {len(reader.problems):,} photos in all.", file=sys.stderr)
