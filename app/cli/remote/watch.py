"""`kedface watch`, which reads a camera and calls a running service."""

import signal
import threading
from typing import Annotated

import typer

from app.cli.remote.options import LOCAL, AsJson, Collection, Key, Url, text_option

commands = typer.Typer()


@commands.command()
def watch(
    stream: Annotated[
        str,
        typer.Argument(
            envvar="KEDFACE_STREAM",
            help="An rtsp:// or http:// address, a webcam's number, or a video file. "
            "Put an address with a password in the variable: others can see a command line.",
        ),
    ],
    source: Annotated[
        str | None,
        text_option("Your name for this camera or door. Without it, no sighting is kept."),
    ] = None,
    min_face_size: Annotated[
        int | None,
        typer.Option(
            min=1,
            help="Ignore faces narrower than this many pixels, and look for any wider.",
            show_default="a fiftieth of the frame, and 20 or more",
        ),
    ] = None,
    false_name_rate: Annotated[
        float | None, typer.Option(help="The share of strangers' visits that may get a name.")
    ] = None,
    as_json: AsJson = False,
    url: Url = LOCAL,
    key: Key = None,
    collection: Collection = "default",
) -> None:
    """Report each person who comes before a camera, once for each visit.

    Runs until a file ends or it is stopped, and waits for a camera or service that has gone.
    """
    from app.client.cameras.camera import Camera
    from app.client.cameras.watching import watch
    from app.client.connection import Connection

    stop = threading.Event()
    camera = Camera(stream, stop)
    options = {"source": source, "false_name_rate": false_name_rate}
    with Connection(url, key, collection, persistent=camera.is_live) as connection:

        def finish(*_: object) -> None:
            stop.set()
            connection.stop_retrying()

        before = {s: signal.signal(s, finish) for s in (signal.SIGINT, signal.SIGTERM)}
        try:
            watch(camera, connection, stop, options, min_face_size, as_json)
        finally:
            for number, handler in before.items():
                signal.signal(number, handler)
