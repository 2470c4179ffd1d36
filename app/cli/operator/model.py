"""`kedface model`. It works beside a running service."""

from collections.abc import Sequence
from typing import Annotated

import typer

from app.cli.operator.local import local_service
from app.cli.progress import progress_bars
from app.client.terminal import print_table
from app.gallery.records import StrandedFace

commands = typer.Typer()
model = typer.Typer(help="See or change the gallery's model.", no_args_is_help=True)
commands.add_typer(model, name="model")

DropStranded = Annotated[
    bool, typer.Option("--drop-stranded", help="Give up the faces that the model cannot take over.")
]


@model.command()
def status() -> None:
    """Show the active model, any change under way, and the faces that hold it up."""
    from app.service.models.switching import active_model, model_change, stranded_faces

    with local_service() as service:
        active, stranded = active_model(service), stranded_faces(service)
        calibration = service.engines.stored_file(active).model.calibration
        with service.database.read() as connection:
            change = model_change(connection)
    print(f"Active: {active.id} ({active.pipeline})")
    print(f"Thresholds: from {calibration.source}, {calibration.pairs:,} pairs")
    if change:
        print(
            f"Next: {change.model} ({change.pipeline}), {change.done} of {change.faces} faces done"
        )
    if stranded:
        _list_stranded(stranded)


@model.command()
def switch(
    name: Annotated[
        str | None,
        typer.Argument(
            metavar="[MODEL]",
            help="neural, embedded, classic or a model file. By default, the next one.",
        ),
    ] = None,
    drop_stranded: DropStranded = False,
) -> None:
    """Re-project every face while the old model serves, then switch all replicas at once.

    If it is interrupted, run it again: it goes on where it stopped.
    """
    from app.service.models.switching import active_model, switch_model

    with local_service() as service, progress_bars() as progress:
        stored, stranded = switch_model(
            service, name, drop_stranded=drop_stranded, progress=progress
        )
        switched = active_model(service).digest == stored.digest
    if not switched:
        _list_stranded(stranded)
        raise typer.Exit(1)
    if stranded:
        print(f"Erased {len(stranded)} face(s). Enrol these subjects again:")
        _print_faces(stranded)
    print(f"The gallery is on {stored.id} ({stored.pipeline}).")


@model.command()
def cancel() -> None:
    """Give up a change of model that has not finished."""
    from app.service.models.switching import cancel_change

    with local_service() as service:
        cancel_change(service)
    print("No change of model is under way.")


def _list_stranded(stranded: Sequence[StrandedFace]) -> None:
    print("The old model stays active, since these faces cannot be carried over:")
    _print_faces(stranded)
    print(
        "`kedface model switch --drop-stranded` erases them and switches. "
        "`kedface model cancel` gives up the change."
    )


def _print_faces(stranded: Sequence[StrandedFace]) -> None:
    rows = [(face.id, face.collection, face.reason, face.subject) for face in stranded]
    print_table(("face", "collection", "reason", "subject"), rows)
