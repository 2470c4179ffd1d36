"""`kedface backup` and `restore`."""

import sys
from pathlib import Path
from typing import Annotated

import typer

from app.cli.operator.local import local_database
from app.cli.operator.private_files import existing_file, new_file
from app.cli.progress import progress_bars

commands = typer.Typer()


@commands.command()
def backup(
    path: Annotated[
        Path, typer.Argument(metavar="FILE", help="The file to write, or - for the output.")
    ],
    overwrite: Annotated[bool, typer.Option("--overwrite", help="Replace the file.")] = False,
) -> None:
    """Save the whole database, with keys and audit trail, while the service runs."""
    from app.service.transfer.backups import back_up

    with (
        local_database() as database,
        new_file(path, overwrite) as file,
        progress_bars() as progress,
    ):
        back_up(database, file, progress)
    print("Saved the database. The backup holds biometric data.", file=sys.stderr)


@commands.command()
def restore(
    path: Annotated[
        Path, typer.Argument(metavar="FILE", help="From `kedface backup`, or - for the input.")
    ],
    replace: Annotated[
        bool, typer.Option("--replace", help="Erase what the database holds now.")
    ] = False,
) -> None:
    """Fill the database from a backup: all of it, or nothing. Stop the service first."""
    from app.service.transfer.backups import restore_from

    with (
        existing_file(path) as file,
        local_database(create=True) as database,
        progress_bars() as progress,
    ):
        done = restore_from(database, file, replace=replace, progress=progress)
    if done.damaged_file:
        print(f"The damaged database is now {done.damaged_file}. No erasure reaches it: delete it.")
    print(
        f"Restored the database as it was at {done.made_at:%Y-%m-%d %H:%M} UTC. "
        "Erase again whoever was erased since, and revoke again any key revoked since."
    )
