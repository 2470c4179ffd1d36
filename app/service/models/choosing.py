"""Chooses the model when `kedface serve` starts, by the rules of `KEDFACE_MODEL`."""

import threading
import time
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from functools import lru_cache, partial

from sqlalchemy import Connection

from app.errors import ServiceError
from app.gallery.database import Database
from app.gallery.queries import collections, models
from app.gallery.records import StoredModel
from app.logs import fields, log
from app.service.abandonment import AbandonedError
from app.service.context import Service
from app.service.models.engines import ModelFile, read_model
from app.service.models.switching import (
    SupersededError,
    active_model,
    begin_change,
    carry_over,
    count_faces,
)
from app.service.periodic import periodically
from app.weights import HOW_TO_GET
from core.errors import KedfaceError, WeightsError
from core.progress import T

_NO_WEIGHTS = (
    "The {} pipeline is in use. The neural one recognises more faces, and needs two downloaded "
    "networks. To move up, with no new enrolment, restart kedface where it can reach "
    f"huggingface.co, or supply the weights and restart it. {HOW_TO_GET}"
)
_NO_CROPS = (
    "This gallery stays on the {} pipeline, because some faces have no crop that a better one "
    "could start from. `kedface model switch neural` lists them, and says what to do."
)
PATIENCE_SECONDS = 5
"""How long start-up waits for a change of model before it serves with the old model."""
REPORT_SECONDS = 5


@contextmanager
def settled_model(service: Service) -> Iterator[None]:
    """Puts the gallery on the model that the settings ask for, in the background if it is slow."""
    file, setting = _choose(service)
    with service.database.write() as connection:
        collections.lock_all(connection)
        if setting != models.last_setting(connection) and setting != "auto":
            models.retire(connection, "next")  # the earlier setting may have begun a change
        allowed = setting != "auto" or _auto_may_choose(connection, file)
        moving = allowed and begin_change(connection, file)
        models.note_setting(connection, setting)
    if notice := model_notice(service, file.stored):
        log.warning(notice)
    if not moving:
        yield
        return
    finished = threading.Event()
    with periodically({partial(_move, service, file, finished): REPORT_SECONDS}):
        finished.wait(PATIENCE_SECONDS if _opens(service, active_model(service)) else None)
        yield


def model_notice(service: Service, model: StoredModel) -> str | None:
    """Returns why `auto` has not put the gallery on the neural pipeline, or None if it has."""
    if (service.settings.model, model.source) != ("auto", "packaged") or model.pipeline == "neural":
        return None
    notice = _NO_CROPS if _began_without_crops(service.database) else _NO_WEIGHTS
    return notice.format(model.pipeline)


@lru_cache(maxsize=1)
def _began_without_crops(database: Database) -> bool:
    """Whether any face lacks a crop. It is cached, as it is slow and `auto` chooses only once."""
    with database.read() as connection:
        return models.any_without_crop(connection)


def _choose(service: Service) -> tuple[ModelFile, str]:
    """Opens the model to serve. Returns it, and the setting to store for the next start."""
    asked = service.settings.model
    with service.database.read() as connection:
        active, coming = models.find(connection, "active"), models.find(connection, "next")
        last_setting = models.last_setting(connection)
        crops_missing = models.any_without_crop(connection)
    if coming and not _opens(service, coming):
        coming = None

    def as_it_is(model: StoredModel) -> ModelFile:
        """Returns a user's model as stored, or this release's version of a packaged one."""
        own = model.source == "file"
        return service.engines.stored_file(model) if own else read_model(model.pipeline)

    setting = asked
    if asked != "auto":
        file = read_model(asked)
        setting = asked if file.stored.source == "packaged" else file.stored.digest
        if active and setting == last_setting:
            # The setting was applied at an earlier start, so an operator chose any other model.
            named, file = file, as_it_is(coming or active)
            if file.stored.digest != named.stored.digest:
                log.warning(
                    "KEDFACE_MODEL is unchanged since `kedface model switch` chose another model, "
                    "so that choice stands.",
                    extra=fields(model=file.stored.id),
                )
    elif coming and coming.source == "file":
        file = as_it_is(coming)
    elif active and (active.source == "file" or crops_missing):
        file = as_it_is(active)
    else:
        file = _best_available(service)
    service.engines.open(file)
    return file, setting


def _opens(service: Service, model: StoredModel) -> bool:
    try:
        service.engines.open(service.engines.stored_file(model))
    except KedfaceError:
        return False
    return True


def _auto_may_choose(connection: Connection, file: ModelFile) -> bool:
    """Whether `auto` may switch to `file`. It never leaves, or cancels a move to, `neural`.

    The caller holds the lock. Raises if the gallery is on `neural` and the weights are missing.
    """
    active, coming = models.find(connection, "active"), models.find(connection, "next")
    resumes_a_switch = coming is not None and coming.digest == file.stored.digest
    if resumes_a_switch or file.stored.pipeline == "neural" or count_faces(connection) == 0:
        return True
    if active and active.pipeline == "neural":
        raise WeightsError(
            f"This gallery is on the neural pipeline, and never drops from it unasked. {HOW_TO_GET}"
        )
    return not (coming and coming.pipeline == "neural")


def _best_available(service: Service) -> ModelFile:
    try:
        service.engines.open(neural := read_model("neural"))
    except WeightsError as missing:
        log.warning(str(missing).removesuffix(HOW_TO_GET).strip())
        return read_model("embedded")
    return neural


def _move(service: Service, file: ModelFile, finished: threading.Event) -> None:
    """Carries the gallery over. After an outage, the next call goes on where this one stopped."""
    if finished.is_set():
        return
    about = {"model": file.stored.id, "pipeline": file.stored.pipeline}
    try:
        if stranded := carry_over(service, file, progress=_logged):
            log.warning(
                "The old model stays in use, since some faces cannot be carried over. "
                "`kedface model status` lists them and says what to do.",
                extra=fields(**about, stranded=len(stranded)),
            )
        else:
            log.info("The gallery is on its new model.", extra=fields(**about))
    except (ServiceError, AbandonedError):
        raise
    except SupersededError as error:
        log.warning(str(error), extra=fields(**about))
    except Exception:
        log.exception("The change of model failed.")
    finished.set()


def _logged(items: Iterable[T], description: str, total: int | None = None) -> Iterator[T]:
    due = 0.0
    for done, item in enumerate(items):
        if time.monotonic() >= due:
            log.info(description, extra=fields(done=done, total=total))
            due = time.monotonic() + REPORT_SECONDS
        yield item
