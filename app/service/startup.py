"""What `kedface serve` settles before it listens: the rules of `KEDFACE_MODEL`."""

import threading
import time
from collections.abc import Iterable, Iterator
from contextlib import contextmanager

from app.errors import ServiceError
from app.gallery import collections, models
from app.logs import fields, log
from app.service.context import Service
from app.service.engines import ModelFile, read_model
from app.service.models import NEVER_DROPS, SupersededError, begin_change, carry_over, would_drop
from core.errors import WeightsError
from core.networks.weights import HOW_TO_GET
from core.progress import T

ON_CLASSIC = (
    "The classic pipeline is in use because the weights of the neural one, which recognises far "
    "more faces, could not be had. To move up, with no new enrolment, restart kedface where it can "
    f"reach huggingface.co, or supply the weights and restart it. {HOW_TO_GET}"
)
PATIENCE_SECONDS = 5
"""A gallery that is carried over within this time is never served by the old model."""
REPORT_SECONDS = 5


@contextmanager
def settled_model(service: Service) -> Iterator[None]:
    """Puts the gallery on the model that the settings ask for, in the background if it is slow."""
    file, fell_back = _choose(service)
    with service.database.write() as connection:
        collections.lock_all(connection)
        if fell_back and would_drop(connection, file):
            raise WeightsError(f"{NEVER_DROPS} {fell_back}")
        moving = begin_change(connection, file)
    if fell_back:
        log.warning(ON_CLASSIC)
    stop = threading.Event()
    mover = threading.Thread(target=_move, args=(service, file, stop), name="model-change")
    try:
        if moving:
            mover.start()
            mover.join(PATIENCE_SECONDS)
        yield
    finally:
        stop.set()
        if moving:
            mover.join()


def _choose(service: Service) -> tuple[ModelFile, WeightsError | None]:
    asked = service.settings.model
    with service.database.read() as connection:
        active = models.find(connection, "active")
    if asked == "auto" and active and active.source == "file":
        file = service.engines.stored_file(active)
    else:
        file = read_model("neural" if asked == "auto" else asked)
    try:
        service.engines.open(file)
    except WeightsError as missing:
        if asked != "auto":
            raise
        file = read_model("classic")
        service.engines.open(file)
        log.warning(str(missing).removesuffix(HOW_TO_GET).strip())
        return file, missing
    return file, None


def _move(service: Service, file: ModelFile, stop: threading.Event) -> None:
    about = {"model": file.stored.id, "pipeline": file.stored.pipeline}
    while not stop.is_set():
        try:
            stranded = carry_over(service, file, track=_logged, stop=stop)
        except ServiceError:  # the database is away, and the work done so far is in it
            stop.wait(REPORT_SECONDS)
            continue
        except SupersededError as error:
            log.warning(str(error), extra=fields(**about))
            return
        if stranded:
            log.warning(
                "The old model stays in use, since some faces cannot be carried over. "
                "`kedface model status` lists them and says what to do.",
                extra=fields(**about, stranded=len(stranded)),
            )
        else:
            log.info("The gallery is on its new model.", extra=fields(**about))
        return


def _logged(items: Iterable[T], description: str, total: int | None = None) -> Iterator[T]:
    due = 0.0
    for done, item in enumerate(items):
        if time.monotonic() >= due:
            log.info(description, extra=fields(done=done, total=total))
            due = time.monotonic() + REPORT_SECONDS
        yield item
