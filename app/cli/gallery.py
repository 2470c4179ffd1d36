"""`kedface export`, `import` and `model`. They work beside a running service."""

import os
import sys
import tempfile
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import IO, Annotated

import typer

from app.cli.local import local_service, print_table
from app.cli.progress import progress_bars
from app.gallery.records import DEFAULT_COLLECTION, StrandedFace
from core.errors import KedfaceError

commands = typer.Typer()
model = typer.Typer(help="See or change the gallery's model.", no_args_is_help=True)
commands.add_typer(model, name="model")

DropStranded = Annotated[
    bool, typer.Option("--drop-stranded", help="Give up the faces that the model cannot take over.")
]


@commands.command()
def export(
    archive: Annotated[Path, typer.Argument(help="The ZIP file to write, or - for the output.")],
    collection: Annotated[str | None, typer.Option(help="Only this collection.")] = None,
    subject: Annotated[str | None, typer.Option(help="Only the subject of this name.")] = None,
    overwrite: Annotated[bool, typer.Option("--overwrite", help="Replace the file.")] = False,
) -> None:
    """Write the gallery, or one subject, to an archive. Keys are not in it."""
    from app.service.access import OPERATOR
    from app.service.exporting import export_gallery, export_subject
    from app.service.subjects import find_subject

    with local_service() as service:
        with _new_file(archive, overwrite) as file, progress_bars() as track:
            if subject is None:
                count = export_gallery(service, OPERATOR, file, collection=collection, track=track)
            else:
                collection = collection or DEFAULT_COLLECTION
                found = find_subject(service, OPERATOR, subject, collection=collection)
                if found is None:
                    raise KedfaceError(f"The collection {collection} has no subject {subject}.")
                export_subject(service, OPERATOR, found.id, file)
                count = 1
        service.trail.flush()
    print(f"Exported {count} subject(s). The archive holds biometric data.", file=sys.stderr)


@commands.command("import")
def import_(
    archive: Annotated[Path, typer.Argument(help="A file from `kedface export`.")],
    merge: Annotated[
        bool, typer.Option("--merge", help="Take subjects of equal names for the same person.")
    ] = False,
    drop_stranded: DropStranded = False,
) -> None:
    """Add an archive to the gallery: all of it, or nothing."""
    from app.service.access import OPERATOR
    from app.service.importing import import_gallery

    with local_service(create=True) as service, progress_bars() as track:
        done = import_gallery(
            service, OPERATOR, archive, merge=merge, drop_stranded=drop_stranded, track=track
        )
    for line in done.stranded:
        print(f"Left out {line}")
    print(
        f"Imported {done.subjects} subject(s) and {done.faces} face(s). "
        f"{done.known_faces} face(s) were there already."
    )


@model.command()
def status() -> None:
    """Show the active model, any change under way, and the faces that hold it up."""
    from app.service.models import active_model, model_change, stranded_faces

    with local_service() as service:
        active, stranded = active_model(service), stranded_faces(service)
        with service.database.read() as connection:
            change = model_change(connection)
    print(f"Active: {active.id} ({active.pipeline})")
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
            metavar="[MODEL]", help="neural, classic or a model file. By default, the next one."
        ),
    ] = None,
    drop_stranded: DropStranded = False,
) -> None:
    """Re-project every face while the old model serves, then switch all replicas at once.

    If it is interrupted, run it again: it goes on where it stopped.
    """
    from app.service.models import switch_model

    with local_service() as service, progress_bars() as track:
        stored, stranded = switch_model(service, name, drop_stranded=drop_stranded, track=track)
    if stranded and not drop_stranded:
        _list_stranded(stranded)
        raise typer.Exit(1)
    if stranded:
        print(f"Erased {len(stranded)} face(s). Enrol these subjects again:")
        _print_faces(stranded)
    print(f"The gallery is on {stored.id} ({stored.pipeline}).")
    print("If the service sets KEDFACE_MODEL, make it agree before the next start.")


@model.command()
def cancel() -> None:
    """Give up a change of model that has not finished."""
    from app.service.models import cancel_change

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


@contextmanager
def _new_file(path: Path, overwrite: bool) -> Iterator[IO[bytes]]:
    """A file that only its owner can read, and that appears whole or not at all."""
    if str(path) == "-":
        yield sys.stdout.buffer
        return
    if path.exists() and not overwrite:
        raise KedfaceError(f"{path} exists. Choose another name, or pass --overwrite.")
    try:
        with tempfile.TemporaryDirectory(dir=path.parent, prefix=".kedface-") as folder:
            partial = Path(folder) / "archive"
            partial.touch(mode=0o600)
            with partial.open("wb") as file:
                yield file
                file.flush()
                os.fsync(file.fileno())
            partial.replace(path)
    except OSError as error:
        raise KedfaceError(f"Cannot write {path}: {error.strerror}.") from error
