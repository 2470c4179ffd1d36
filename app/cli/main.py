"""The entry point: gathers the commands and prints users' errors without a traceback."""

import io
import sys
from typing import Annotated

import typer

from app.cli.operator import gallery, keys, model, serve
from app.cli.remote import collections, enroll, forward, people, recognition, review, watch
from app.cli.research import calibrate, distil, evaluate, packaged_parts, train
from app.cli.research.single_sample import single_sample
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
    enroll,
    recognition,
    watch,
    forward,
    people,
    review,
    collections,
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
