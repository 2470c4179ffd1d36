"""A child process that runs photo jobs with one model. It opens no database and no port.

The parent sends the model and a runtime, and the child answers None once it is ready. Then the
parent sends one `PhotoJob` at a time, and the child answers with its result or exception and the
times of its stages. Meanwhile the parent may send None, which asks the child to stop that job.
"""

import gc
import multiprocessing
import signal
import time
from collections.abc import Callable
from importlib.metadata import version
from multiprocessing.connection import Connection
from typing import Any, TypeVar

from app.logs import configure_logging, log
from app.service.abandonment import AbandonedError, is_abandoned
from app.service.photos import photo_tasks  # noqa: F401  (so that the first job does not wait for it)
from app.service.photos.photo_job import PhotoJob, StageSeconds
from app.tuning import tune_for_photos
from core.errors import KedfaceError
from core.model.model import Model
from core.networks.runtime import Runtime
from core.pipeline.engine import Engine

T = TypeVar("T")

_POLL_SECONDS = 0.1
"""How often each side looks whether a job has been abandoned."""
_RELEASE = version("kedface")
"""After an upgrade with no restart, a child would run other code than its parent."""


class PhotoProcessError(Exception):
    """The process has died, or its job failed in a way that it has logged."""


class PhotoProcess:
    """The parent's side. One thread at a time."""

    def __init__(self, engine: Engine) -> None:
        self.engine = engine
        """The parent's own, of which the child opens a copy."""
        context = multiprocessing.get_context("spawn")  # a fork would copy other threads' locks
        self._connection, childs_end = context.Pipe()
        self._process = context.Process(target=_serve, args=(childs_end, _RELEASE), daemon=True)
        with childs_end:
            self._process.start()

    def load(self, runtime: Runtime) -> None:
        """Waits until the child is ready for jobs. If that fails, the child is killed."""
        try:
            self._connection.send((self.engine.model, runtime))
            self._connection.recv()
        except BaseException:
            self.kill()
            raise

    @property
    def exit_code(self) -> int | None:
        """None while it lives. After a signal, minus that signal's number."""
        return self._process.exitcode

    def run(self, job: PhotoJob[T], stages: StageSeconds) -> T:
        """As `PhotoJob.run`."""
        try:
            self._connection.send(job)
            while not self._connection.poll(_POLL_SECONDS):
                if is_abandoned():
                    self._connection.send(None)
                    break
            answer: tuple[T | Exception, StageSeconds] = self._connection.recv()
        except (OSError, EOFError) as error:
            self.kill()
            raise PhotoProcessError from error
        outcome, seconds = answer
        stages.update(seconds)
        if isinstance(outcome, Exception):
            try:
                raise outcome
            finally:
                del answer, outcome  # or the traceback would hold the job's photo in a cycle
        return outcome

    def kill(self) -> None:
        """From any thread. A job under way fails."""
        self._process.kill()
        self._process.join()

    def close(self) -> None:
        self.kill()
        self._connection.close()


def _serve(connection: Connection, release: str) -> None:
    """The child's side. It ends when its parent closes the connection, or dies."""
    # A signal to stop may go to the whole process group, while the parent still finishes requests.
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    signal.signal(signal.SIGTERM, signal.SIG_IGN)
    configure_logging("warning")
    if release != _RELEASE:
        log.warning("Another release of kedface has been installed. Restart the service.")
        return
    tune_for_photos()
    try:
        loaded: tuple[Model, Runtime] = connection.recv()
        engine = Engine.open(*loaded)
        gc.freeze()
        connection.send(None)
        while True:
            _answer(connection, engine, connection.recv())
    except (ConnectionError, EOFError):
        pass
    except Exception:
        log.exception("a photo process failed")


def _answer(connection: Connection, engine: Engine, job: PhotoJob[Any] | None) -> None:
    if job is None:  # a request to stop that came after its job was done
        return
    stages: StageSeconds = {}
    try:
        result = job.run(engine, _checkpoint(connection), stages)
    except (KedfaceError, AbandonedError) as refusal:
        connection.send((refusal, stages))
    except Exception:
        log.exception("a photo job failed")  # here, since a traceback cannot be pickled
        connection.send((PhotoProcessError(), stages))
    else:
        connection.send((result, stages))


def _checkpoint(connection: Connection) -> Callable[[], None]:
    """During a job, anything to read is a request to stop, or the end of the parent."""
    due = time.monotonic() + _POLL_SECONDS

    def check() -> None:
        nonlocal due
        if (now := time.monotonic()) >= due:
            if connection.poll():
                raise AbandonedError
            due = now + _POLL_SECONDS

    return check
