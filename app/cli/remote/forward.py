"""`kedface forward`, which passes a running service's events on."""

import signal
import sys
import threading
from pathlib import Path
from queue import SimpleQueue
from typing import Annotated

import typer
from platformdirs import user_data_path

from app.cli.remote.options import LOCAL, Collection, Key, Url
from core.errors import KedfaceError

commands = typer.Typer()


@commands.command()
def forward(
    webhook: Annotated[
        str | None, typer.Option(envvar="KEDFACE_WEBHOOK_URL", help="Post each event here.")
    ] = None,
    secret: Annotated[
        str | None,
        typer.Option(
            envvar="KEDFACE_WEBHOOK_SECRET",
            help="Signs the webhook: whsec_ and base64. By default one is made and saved.",
        ),
    ] = None,
    mqtt: Annotated[
        str | None,
        typer.Option(
            envvar="KEDFACE_MQTT_URL",
            help="mqtt://USER:PASSWORD@HOST:PORT or mqtts://. A path replaces the topics' prefix. "
            "Put an address with a password in the variable: others can see a command line.",
        ),
    ] = None,
    discovery_prefix: Annotated[
        str, typer.Option(help="Home Assistant's discovery prefix. Empty turns discovery off.")
    ] = "homeassistant",
    state: Annotated[
        Path | None,
        typer.Option(
            envvar="KEDFACE_DATA_DIR",
            help="Where to note what has been delivered.",
            show_default="the user's data folder",
        ),
    ] = None,
    url: Url = LOCAL,
    key: Key = None,
    collection: Collection = "default",
) -> None:
    """Pass sightings and unknown visits to a webhook, an MQTT broker or both.

    Needs a key with the role `report`. It runs until it is stopped, and resumes where it was.
    """
    from app.client.connection import Connection
    from app.client.forward import forwarding
    from app.client.forward.mqtt import Broker
    from app.client.forward.webhook import Webhook

    if not (webhook or mqtt):
        raise KedfaceError("Say where the events go, with --webhook URL or --mqtt URL.")
    folder = (state or user_data_path("kedface", appauthor=False)).expanduser() / "forward"
    targets: list[forwarding.Target] = []
    if webhook:
        targets.append(Webhook(webhook, secret or _saved_secret(folder, webhook)))
    if mqtt:
        targets.append(Broker(mqtt, collection, discovery_prefix))
    signal.signal(signal.SIGTERM, lambda *_: sys.exit(0))
    failures: SimpleQueue[Exception] = SimpleQueue()

    def run(target: forwarding.Target) -> None:
        position, refused = (
            forwarding.SavedText(folder, kind, url, collection, target.address)
            for kind in ("position", "refused")
        )
        try:
            with (
                position.held(target.name),
                Connection(url, key, collection, persistent=True) as connection,
            ):
                forwarding.forward(connection, target, position, refused)
        except Exception as error:
            failures.put(error)

    for target in targets:  # a thread each, so a target that is down delays no other
        threading.Thread(target=run, args=[target], daemon=True).start()
    raise failures.get()


def _saved_secret(folder: Path, webhook: str) -> str:
    from app.client.forward.forwarding import SavedText
    from app.client.forward.webhook import new_secret
    from app.client.terminal import note

    saved = SavedText(folder, "secret", webhook)
    if not (secret := saved.read()):
        saved.write(secret := new_secret())
    note(f"The secret with which to check the webhook's signature is in {saved.path}.")
    return secret
