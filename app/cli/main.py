"""The entry point: gathers the commands and prints users' errors without a traceback."""

import sys

import typer

from app.cli import calibrate, client, evaluate, gallery, keys, landmarks, model, serve, train
from app.cli.single_sample import single_sample
from core.errors import KedfaceError

cli = typer.Typer(
    help="Self-hosted face recognition: enroll, identify and verify.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
)
evaluate.evaluate.command()(single_sample)
for group in (serve, client, keys, gallery, model, train, calibrate, evaluate, landmarks):
    cli.add_typer(group.commands)


def main() -> None:
    try:
        cli(prog_name="kedface")
    except KedfaceError as error:
        print(f"kedface: {error}", file=sys.stderr)
        sys.exit(2)


if __name__ == "__main__":
    main()
