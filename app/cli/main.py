"""The entry point: gathers the commands and prints users' errors without a traceback."""

import io
import sys
from typing import Annotated

import typer

from app.cli import (
    calibrate,
    collection_commands,
    distil,
    enroll_command,
    evaluate,
    forward_command,
    gallery,
    keys,
    model,
    packaged_parts,
    people_commands,
    recognition_commands,
    review_commands,
    serve,
    train,
    watch_command,
)
from app.cli.single_sample import single_sample
from core.data.listed_paths import as_text
from core.errors import KedfaceError

cli = typer.Typer(
    help="Self-hosted face recognition: enroll, identify and verify.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
)
evaluate.evaluate.command()(single_sample)
for group in (
    serve,
    enroll_command,
    recognition_commands,
    watch_command,
    forward_command,
    people_commands,
    review_commands,
    collection_commands,
    distil,
    keys,
    gallery,
    model,
    train,
    calibrate,
    evaluate,
    packaged_parts,
):
    cli.add_typer(group.commands)


def _show_version(asked: bool) -> None:
    if asked:
        from importlib.metadata import version

        print(f"kedface {version('kedface')}")
        raise typer.Exit


@cli.callback()
def _options(
    version: Annotated[
        bool,
        typer.Option("--version", callback=_show_version, is_eager=True, help="Print the version."),
    ] = False,
) -> None:
    pass


def main() -> None:
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")  # for names that the locale lacks
    try:
        cli(prog_name="kedface")
    except KedfaceError as error:
        print(f"kedface: {as_text(error)}", file=sys.stderr)
        sys.exit(2)


if __name__ == "__main__":
    main()
