"""Which process works on a photo.

Python runs one thread at a time, and is a third of the work on a small photo. So when such photos
keep coming at once, child processes are started to take them over. They end when they fall idle.
"""

import threading
import time
from collections import deque
from collections.abc import Iterator
from contextlib import contextmanager

from app.logs import log
from app.service.photo_process import PhotoProcess
from core.engine import Engine
from core.networks.runtime import Runtime

CONTENDED, WITHIN_SECONDS = 20, 5
"""Processes start once this many photos, within this time, overlap others and find none free."""
BUSY_SECONDS = 0.2
"""How long the service counts as busy after two photos were worked on at once."""
IDLE_SECONDS = 120
RETRY_SECONDS = 300
"""After a process failed to start."""


class PhotoProcesses:
    """Used from many threads at once."""

    def __init__(self, most: int, runtime: Runtime) -> None:
        self._most, self._runtime = most, runtime
        self._lock = threading.Lock()
        self._children: set[PhotoProcess] = set()
        self._idle_since: dict[PhotoProcess, float] = {}
        self._engine: Engine | None = None
        """That of the latest photo."""
        self._photos = 0
        self._busy_until = self._no_start_until = 0.0
        self._contended: deque[float] = deque(maxlen=CONTENDED)

    @contextmanager
    def borrow(self, engine: Engine) -> Iterator[PhotoProcess | None]:
        """A free process with that engine, or None if the caller is to do the work itself.

        A photo that comes alone is answered sooner without one.
        """
        with self._lock:
            now = time.monotonic()
            self._engine = engine
            self._photos += 1
            if overlaps := self._photos > 1:
                self._busy_until = now + BUSY_SECONDS
            process = self._free(engine) if now < self._busy_until else None
            if overlaps and not process:
                self._note_contention(engine, now)
        try:
            yield process
        finally:
            with self._lock:
                self._photos -= 1
                if process:
                    self._idle_since[process] = time.monotonic()

    def end_idle(self) -> None:
        """And, to make room for others, those that have died or hold a model no longer used."""
        with self._lock:
            long_ago = time.monotonic() - IDLE_SECONDS
            ended = [
                process
                for process, since in self._idle_since.items()
                if since <= long_ago or not process.is_alive or process.engine is not self._engine
            ]
            for process in ended:
                del self._idle_since[process]
                self._children.discard(process)
        for process in ended:
            process.close()

    def close(self) -> None:
        with self._lock:
            self._most = 0
            for process in self._children:
                process.kill()

    def _free(self, engine: Engine) -> PhotoProcess | None:
        """The one used last, so that those which the load no longer needs stay idle."""
        for process in reversed(self._idle_since):
            if process.engine is engine and process.is_alive:
                del self._idle_since[process]
                return process
        return None

    def _note_contention(self, engine: Engine, now: float) -> None:
        self._contended.append(now)
        keeps_on = len(self._contended) == CONTENDED and now - self._contended[0] < WITHIN_SECONDS
        if not keeps_on or now < self._no_start_until:
            return
        try:
            while len(self._children) < min(self._photos, self._most):
                self._children.add(process := PhotoProcess(engine))
                threading.Thread(target=self._load, args=[process], daemon=True).start()
        except (OSError, RuntimeError):  # the system allows no more processes or threads
            self._note_failure()

    def _load(self, process: PhotoProcess) -> None:
        try:
            process.load(self._runtime)
            log.info("Photos keep coming at once, so a photo process has started.")
        except Exception:
            self._note_failure()
        with self._lock:
            self._idle_since[process] = time.monotonic()

    def _note_failure(self) -> None:
        self._no_start_until = time.monotonic() + RETRY_SECONDS
        if self._most:  # or else it was killed by `close`
            log.exception("A photo process could not start. Photos are answered without it.")
