"""The service's state, its metrics and its audit trail."""

from contextlib import suppress
from dataclasses import dataclass
from functools import cache
from importlib import metadata

from app.errors import ServiceError
from app.gallery.queries import audit, collections
from app.gallery.records import Event, Page, Role, StoredModel
from app.service.access.callers import Caller
from app.service.context import Service
from app.service.models.choosing import model_notice
from app.service.models.switching import ModelChange, active_model, model_change


@dataclass(frozen=True)
class Status:
    version: str
    model: str
    pipeline: str
    calibration: str | None
    database: str
    notice: str | None
    model_change: ModelChange | None
    max_upload_mb: float
    max_megapixels: float
    records_sightings: bool
    key: Caller


@cache
def version() -> str:
    return metadata.version("kedface")


def check_ready(service: Service) -> None:
    """Raises unless the database answers and its active model is loaded."""
    service.engines.get(active_model(service))


def status(service: Service, caller: Caller) -> Status:
    settings, model = service.settings, active_model(service)
    with service.database.read() as connection:
        change = model_change(connection)
    notice: str | None
    if change and change.stranded:
        notice = (
            "Some faces cannot be carried over to the next model, so the old one stays in use. "
            "`kedface model status` lists them and says what to do."
        )
    elif change and change.running:
        notice = (
            "The gallery is being carried over to the next model. The old one serves meanwhile."
        )
    elif change:
        notice = (
            "A change of model was interrupted, and the old one serves. "
            "`kedface model switch` resumes it."
        )
    else:
        notice = model_notice(service, model)
    return Status(
        version(),
        model.id,
        model.pipeline,
        _calibration(service, model),
        service.database.kind,
        notice,
        change if caller.collections is None else None,  # its counts span all collections
        settings.max_upload_mb,
        settings.max_megapixels,
        settings.audit_matches,
        caller,
    )


def _calibration(service: Service, model: StoredModel) -> str | None:
    with suppress(ServiceError):  # status still answers where the model cannot be loaded
        return service.engines.get(model).model.calibration.source
    return None


def metrics_text(service: Service, caller: Caller) -> bytes:
    caller.require_unlimited(Role.MONITOR)
    with service.database.read() as connection:
        return service.metrics.render(collections.every(connection))


def list_events(
    service: Service,
    caller: Caller,
    *,
    collection: str | None = None,
    subject_id: str | None = None,
    key_id: str | None = None,
    limit: int = 100,
    cursor: int | None = None,
) -> Page[Event]:
    """Newest first."""
    caller.require(Role.ADMIN, collection)
    with service.database.read() as connection:
        return audit.page(
            connection,
            collections=caller.collections if collection is None else [collection],
            subject_id=subject_id,
            key_id=key_id,
            limit=limit,
            cursor=cursor,
        )
