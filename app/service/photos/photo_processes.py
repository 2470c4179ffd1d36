"""Which process works on a photo.

Python runs one thread at a time, and is a third of the work on a small photo. So when such photos
keep coming at once, child processes are started to take them over. They end when they fall idle.
"""

import threading
import time
from collections import deque
from collections.abc import Iterator
from contextlib import contextmanager

from app.logs import fields, log
from app.service.photos.photo_process import PhotoProcess
from core.networks.runtime import Runtime
from core.pipeline.engine import Engine

CONTENDED, WITHIN_SECONDS = 20, 5
"""Processes start once this many photos, within this time, overlap others and find none free."""
LOADED_SECONDS = 0.2
"""How long the service counts as under load after two photos were worked on at once."""
IDLE_SECONDS = 120
STUCK_SECONDS = 60
"""A start takes about one second, and a small photo of the largest crowd two."""
RETRY_SECONDS = 300
"""After a process failed to start."""


class PhotoProcesses:
    """Used from many threads at once."""

    def __init__(self, most: int, runtime: Runtime) -> None:
        self._most, self._runtime = most, runtime
        self._lock = threading.Lock()
        self._busy_since: dict[PhotoProcess, float] = {}
        """The processes that are starting, or have a job. All others are in `_idle_since`."""
        self._idle_since: dict[PhotoProcess, float] = {}
        self._latest_engine: Engine | None = None
        self._photos = 0
        self._loaded_until = self._no_start_until = 0.0
        self._contended: deque[float] = deque(maxlen=CONTENDED)

    @contextmanager
    def borrow(self, engine: Engine) -> Iterator[PhotoProcess | None]:
        """A free process with that engine, or None if the caller is to do the work itself.

        A photo that comes alone is answered sooner without one.
        """
        with self._lock:
            now = time.monotonic()
            self._latest_engine = engine
            self._photos += 1
            if overlaps := self._photos > 1:
                self._loaded_until = now + LOADED_SECONDS
            process = self._take(engine) if now < self._loaded_until else None
            if overlaps and not process:
                self._note_contention(engine, now)
        try:
            yield process
        finally:
            with self._lock:
                self._photos -= 1
                if process:
                    self._give_back(process)

    def tidy(self) -> None:
        """Ends the processes that are stuck, long idle or of an old model, and forgets the dead."""
        with self._lock:
            now = time.monotonic()
            stuck = [one for one, since in self._busy_since.items() if now - since >= STUCK_SECONDS]
            ended = [
                one
                for one, since in self._idle_since.items()
                if now - since >= IDLE_SECONDS
                or one.exit_code is not None
                or one.engine is not self._latest_engine
            ]
            for process in ended:
                del self._idle_since[process]
        for process in stuck:
            log.error("A photo process does not answer, and is killed.")
            process.kill()  # the thread that waits for it then gives it back
        for process in ended:
            if code := process.exit_code:
                log.warning("A photo process has died.", extra=fields(exit_code=code))
            process.close()

    def close(self) -> None:
        with self._lock:
            self._most = 0
            for process in (*self._busy_since, *self._idle_since):
                process.kill()

    def _take(self, engine: Engine) -> PhotoProcess | None:
        """The one used last, so that those which the load no longer needs stay idle."""
        for process in reversed(self._idle_since):
            if process.engine is engine and process.exit_code is None:
                del self._idle_since[process]
                self._busy_since[process] = time.monotonic()
                return process
        return None

    def _give_back(self, process: PhotoProcess) -> None:
        del self._busy_since[process]
        self._idle_since[process] = time.monotonic()

    def _note_contention(self, engine: Engine, now: float) -> None:
        self._contended.append(now)
        keeps_on = len(self._contended) == CONTENDED and now - self._contended[0] < WITHIN_SECONDS
        if not keeps_on or now < self._no_start_until:
            return
        try:
            while len(self._busy_since) + len(self._idle_since) < min(self._photos, self._most):
                process = PhotoProcess(engine)
                threading.Thread(target=self._load, args=[process], daemon=True).start()
                self._busy_since[process] = now
        except (OSError, RuntimeError):  # the system allows no more processes or threads
            self._note_failure()

    def _load(self, process: PhotoProcess) -> None:
        try:
            process.load(self._runtime)
            log.info("Photos keep coming at once, so a photo process has started.")
        except Exception:
            self._note_failure()
        with self._lock:
            self._give_back(process)

    def _note_failure(self) -> None:
        self._no_start_until = time.monotonic() + RETRY_SECONDS
        if self._most:  # or else it was killed by `close`
            log.exception("A photo process could not start. Photos are answered without it.")
