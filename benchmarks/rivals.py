"""Setting up the peers: their galleries, and the workers and threads that suit each best."""

import sys
import time
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from app.machine import usable_cores
from app.weights import HubRuntime
from benchmarks.bench import Bench
from benchmarks.servers import Program, form
from core.arrays import unit
from core.networks.weights import SFACE, YUNET

CLIENTS = 2 * usable_cores()
"""Enough to keep every core busy."""
OPENCV_CONFIDENCE = 0.9
"""The default of `FaceDetectorYN`."""


@dataclass(frozen=True)
class Layout:
    workers: int
    threads: int
    """Photos at once in each worker; 0 for one, on the event loop."""
    library_threads: int

    def __str__(self) -> str:
        photos = f"{self.workers} workers x {self.threads or 1} photos"
        return f"{photos} x {self.library_threads} threads"


PROCESSES = Layout(usable_cores(), 0, 1)
SINGLE = Layout(1, 0, 1)
LAYOUTS = (PROCESSES, Layout(1, usable_cores(), 1), Layout(1, 0, usable_cores()))


@dataclass(frozen=True)
class Peer:
    bench: Bench
    library: str
    python: str = sys.executable
    confidence: float = OPENCV_CONFIDENCE

    def program(self, layout: Layout) -> Program:
        path = self.bench.work / f"{self.library}-{len(self.bench.probes)}.npz"
        if not path.exists():
            self._enrol(path)
        return self._program(layout, path)

    def rate(self, layout: Layout, forms: list[bytes]) -> float:
        """Requests a second in a short trial."""
        with self.bench.run(self.program(layout)) as server:
            server.identify(forms[: 2 * CLIENTS], CLIENTS)
            began = time.perf_counter()
            server.identify(forms, CLIENTS)
            return len(forms) / (time.perf_counter() - began)

    def _enrol(self, path: Path) -> None:
        """The people whom a probe shows get their embeddings. Any vector does for the others."""
        bench = self.bench
        names = [sample.person for sample in bench.enrolled]
        vectors = np.random.default_rng(0).standard_normal((len(names), 128), np.float32)
        np.savez(blank := bench.work / "blank.npz", names, vectors)
        probed = {probe.person for probe in bench.probes}
        with bench.run(self._program(SINGLE, blank)) as server:
            for row, sample in enumerate(
                bench.progress(bench.enrolled, f"Enrolling: {self.library}")
            ):
                if sample.person in probed:
                    found = server.ask("POST", "/embed", form(sample.path.read_bytes())).json()
                    vectors[row] = found[0] if found else vectors[row]
        np.savez(path, names, unit(vectors))

    def _program(self, layout: Layout, gallery: Path) -> Program:
        command = [self.python, "-m", "uvicorn", "benchmarks.peers.service:app", "--no-access-log"]
        environment = {
            "PEER": self.library,
            "PEER_GALLERY": gallery,
            "PEER_THREADS": layout.threads,
            "PEER_LIBRARY_THREADS": layout.library_threads,
            "PEER_CONFIDENCE": self.confidence,
            "PEER_YUNET": HubRuntime(self.bench.weights_dir).locate(YUNET),
            "PEER_SFACE": HubRuntime(self.bench.weights_dir).locate(SFACE),
            "OMP_NUM_THREADS": 1,
        }
        return Program(
            [*command, "--workers", str(layout.workers)],
            {name: str(value) for name, value in environment.items()},
            keep_alive=layout.workers == 1,
        )
