"""How many worker processes serve, and what each does so as to end with its parent.

Python runs one thread at a time, and a quarter of the work on a small photo is Python's. So one
process cannot keep its cores busy, and a second one answers more calls a second.
"""

import multiprocessing
import os
import signal
import threading

from app.machine import usable_memory
from app.settings import MEGABYTE, Settings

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


def stop_with_parent() -> None:
    """Otherwise a worker would keep the port after `kill -9` of its parent, and block a restart."""

    def wait_and_stop() -> None:
        if parent := multiprocessing.parent_process():
            parent.join()
            os.kill(os.getpid(), signal.SIGTERM)

    threading.Thread(target=wait_and_stop, name="parent", daemon=True).start()
