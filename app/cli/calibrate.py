"""`kedface calibrate`: thresholds from the user's own people and cameras."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from app.cli.served import served_model
from app.cli.table_options import Column, Encoding, Sheet, table_options
from app.cli.train import Out, Root, Threads, check_writable, reading, runtime, support
from core.errors import DataError

if TYPE_CHECKING:
    from core.data.captured import LabelledTemplates
    from core.data.samples import Sample
    from core.model.model import Model

commands = typer.Typer()


@commands.command()
def calibrate(
    out: Out,
    source: Annotated[
        Path | None, typer.Argument(help="A folder per person, or a CSV manifest.")
    ] = None,
    collection: Annotated[
        str | None, typer.Option(help="Use this collection's enrolled faces, and its model.")
    ] = None,
    model: Annotated[
        str | None,
        typer.Option(
            help="With photos: a pipeline or a model file. [default: the gallery's model]"
        ),
    ] = None,
    camera: Annotated[
        list[Path] | None,
        typer.Option(help="Only raise the margin for pairs like this folder's photos. Repeat it."),
    ] = None,
    root: Root = None,
    column: Column = None,
    encoding: Encoding = None,
    sheet: Sheet = None,
    threads: Threads = None,
) -> None:
    """Refit a model's thresholds to your own photos or gallery. Nobody is enrolled again."""
    from core.data.samples import read_samples
    from core.model.file import save_model
    from core.training.recalibrate import recalibrate

    check_writable(out)
    if [source, collection, camera].count(None) != 2:
        raise DataError("Give one of: labelled photos, --collection or --camera.")
    if camera:
        _raise_margin([read_samples(photos) for photos in camera], model, threads, out)
        return
    if source:
        samples = read_samples(source, root, table_options(encoding, sheet, column))
        base, faces = _from_photos(samples, model, threads)
    else:
        base, faces = _from_gallery(str(collection))
    result = recalibrate(base, faces)
    save_model(result.model, out)
    print(f"Wrote {out}. It is the model {base.id} with new thresholds.")
    print(support(result.model.calibration.pairs))
    for rate, actual in result.rates.items():
        accepted = f"1 in {1 / actual:,.0f}" if actual else "none"
        print(f"A setting of 1 in {1 / rate:,.0f} was accepting {accepted} of them.")
    print(f"To use it: kedface model switch {out}")


def _raise_margin(
    cameras: list[list["Sample"]], name: str | None, threads: int | None, out: Path
) -> None:
    from core.engine import Engine
    from core.model.file import save_model
    from core.scoring.camera_margin import SIGNS
    from core.training.recalibrate import with_cameras

    engine = Engine.open(served_model(name), runtime())
    with reading(threads) as reader:
        model = save_model(with_cameras(engine, cameras, reader), out)
    print(f"Wrote {out}. It is the model {engine.model.id} with these margins:")
    weights = (one.calibration.margin.weights for one in (engine.model, model))
    for sign, before, after in zip(SIGNS, *weights, strict=True):
        print(f"  {sign}: {after:.3f}, from {before:.3f}")
    print(f"To use it: kedface model switch {out}")


def _from_photos(
    samples: list["Sample"], name: str | None, threads: int | None
) -> tuple["Model", "LabelledTemplates"]:
    from core.engine import Engine
    from core.training.recalibrate import faces_of_photos

    engine = Engine.open(served_model(name), runtime())
    with reading(threads) as reader:
        return engine.model, faces_of_photos(engine, samples, reader)


def _from_gallery(collection: str) -> tuple["Model", "LabelledTemplates"]:
    from app.cli.local import local_service
    from app.service.access import OPERATOR
    from app.service.models import templates_by_subject
    from core.training.recalibrate import faces_of_templates

    with local_service() as service:
        file, templates = templates_by_subject(service, OPERATOR, collection)
    return file.model, faces_of_templates(file.model, list(templates.values()))
