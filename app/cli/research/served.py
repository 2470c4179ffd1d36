"""The model that the user serves, which is what `calibrate` and `evaluate` start from."""

from typing import TYPE_CHECKING

from app.cli.operator.local import local_service
from core.errors import WeightsError

if TYPE_CHECKING:
    from core.model.model import Model


def served_model(name: str | None) -> "Model":
    """Returns the named model, or else the gallery's, or else the one `serve` would start on."""
    from app.gallery.database import database_url, sqlite_file
    from app.gallery.queries import models
    from app.service.models.engines import read_model
    from app.settings import load_settings

    if name is not None:
        return read_model(name).model
    settings = load_settings()
    file = sqlite_file(database_url(settings))
    if file is None or file.exists():
        with local_service() as service:
            with service.database.read() as connection:
                active = models.find(connection, "active")
            if active:
                return service.engines.stored_file(active).model
    return best_packaged_model() if settings.model == "auto" else read_model(settings.model).model


def best_packaged_model() -> "Model":
    from app.service.models.engines import read_model
    from app.settings import load_settings
    from app.weights import runtime_for
    from core.networks.weights import SFACE, YUNET

    try:
        for weights in (YUNET, SFACE):
            runtime_for(load_settings()).locate(weights)
    except WeightsError:
        return read_model("embedded").model
    return read_model("neural").model
