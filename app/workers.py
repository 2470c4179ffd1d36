"""Worker processes: how many there are, and how their parent looks after them.

Python runs one thread at a time, and a quarter of the work on a small photo is Python's. So one
process cannot keep its cores busy, and a second one answers more calls a second.
"""

import multiprocessing
import os
import signal
import socket
import threading

from uvicorn import Config
from uvicorn.supervisors.multiprocess import Multiprocess, Process

from app.logs import fields, log
from app.machine import usable_memory
from app.settings import MEGABYTE, Settings
from app.stopping import RECORDS_LOST

DEFAULT_WORKERS = 2
WORKER_BYTES, BYTES_PER_FACE = 300 * MEGABYTE, 600
"""What each worker holds: the libraries and networks, and a search index of its own."""
SHARE_OF_MEMORY = 0.25

_LIMITS_OF_A_PROCESS = {"threads", "queue_size", "photo_memory_mb", "upload_memory_mb"}


def worker_count(settings: Settings, faces: int) -> int:
    """`KEDFACE_WORKERS`, or else two if they gain something and fit in a share of the memory."""
    if settings.workers:
        return settings.workers
    if settings.model_fields_set & _LIMITS_OF_A_PROCESS:  # a second worker would double them
        return 1
    needed = DEFAULT_WORKERS * (WORKER_BYTES + BYTES_PER_FACE * faces)
    gains = settings.threads > 1 and settings.provider == "cpu"
    return DEFAULT_WORKERS if gains and needed <= SHARE_OF_MEMORY * usable_memory() else 1


def threads_per_worker(cores: int, workers: int) -> int:
    """Twice an equal share, because several busy connections may land on one worker."""
    return min(cores, 2 * -(-cores // workers))


class Supervisor(Multiprocess):
    """uvicorn's, changed to replace every worker that ends and to remember any lost records."""

    def __init__(self, config: Config, sockets: list[socket.socket]) -> None:
        ignored = [n for n in signal.valid_signals() if signal.getsignal(n) == signal.SIG_IGN]
        super().__init__(config, sockets)
        for number in ignored:  # such as SIGHUP under nohup, which uvicorn would handle
            signal.signal(number, signal.SIG_IGN)
        self._lost_records = False

    @property
    def exit_code(self) -> int:
        lost = self._lost_records or any(one.exitcode == RECORDS_LOST for one in self.processes)
        return RECORDS_LOST if lost else 0

    def init_processes(self) -> None:
        self.processes = [self._start() for _ in range(self.processes_num)]

    def keep_subprocess_alive(self) -> None:
        for index, process in enumerate(self.processes):
            if (code := process.exitcode) is not None and not self.should_exit.is_set():
                log.warning("A worker has ended, and is replaced.", extra=fields(exit_code=code))
                self._lost_records |= code == RECORDS_LOST
                self.processes[index] = self._start()

    def _start(self) -> Process:
        # The worker inherits this, so Ctrl-C during its imports prints no traceback.
        handler = signal.signal(signal.SIGINT, signal.SIG_IGN)
        (process := Process(self.config, self.sockets)).start()
        signal.signal(signal.SIGINT, handler)
        return process


def stop_with_parent() -> None:
    """Otherwise a worker would keep the port after `kill -9` of its parent, and block a restart."""

    def wait_and_stop() -> None:
        if parent := multiprocessing.parent_process():
            parent.join()
            os.kill(os.getpid(), signal.SIGTERM)

    threading.Thread(target=wait_and_stop, name="parent", daemon=True).start()
