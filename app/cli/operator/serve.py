"""`kedface serve`."""

import gc
import os
from typing import Annotated

import typer

commands = typer.Typer()


@commands.command()
def serve(
    host: Annotated[str, typer.Option(help="The address to listen on.")] = "127.0.0.1",
    port: Annotated[int, typer.Option(min=0, max=65535)] = 8000,
    workers: Annotated[int | None, typer.Option(min=1, help="Overrides KEDFACE_WORKERS.")] = None,
) -> None:
    """Run the service. The KEDFACE_* environment variables configure it."""
    # Each photo gets one core. The libraries read these when they are first imported.
    for library in ("OMP", "OPENBLAS", "MKL"):
        os.environ[f"{library}_NUM_THREADS"] = "1"
    os.environ["VECLIB_MAXIMUM_THREADS"] = "1"

    gc.disable()  # imports make no garbage, and looking for some would slow the start
    from app import server

    gc.freeze()
    gc.enable()
    server.serve(host, port, workers)
