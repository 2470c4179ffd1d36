"""The SFace embedding network (Zhong and others, 2021)."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from core.arrays import Floats, Pixels
from core.embedding.embedder import outputs_of_bands
from core.images.view import View
from core.networks.runtime import Runtime, Session
from core.networks.weights import SFACE


@dataclass(frozen=True, eq=False)
class SFace:
    session: Session
    runtime: Runtime

    @classmethod
    def open(cls, runtime: Runtime) -> "SFace":
        """Opens SFace in 8-bit integers on a CPU, and in floats on CUDA, which lacks those."""
        graph = _in_floats if runtime.provider == "cuda" else _in_integers
        return cls(runtime.open(SFACE, graph), runtime)

    @classmethod
    def in_floats(cls, runtime: Runtime) -> "SFace":
        """Opens SFace in floats, as it is published, on any provider."""
        return cls(runtime.session(_in_floats(runtime.locate(SFACE))), runtime)

    def __call__(self, views: Sequence[View]) -> dict[str, Floats]:
        return outputs_of_bands(self.bands([view.crop() for view in views]))

    def bands(self, crops: Sequence[Pixels]) -> Floats:
        """(n, 7, 128) for aligned 112x112 RGB crops. The sum over bands is SFace's embedding.

        One run for each crop: a batch is no faster.
        """
        each = self.runtime.spare_threads.each(self._run, crops)
        return np.array(each, np.float32).reshape(-1, 7, 128)

    def _run(self, crop: Pixels) -> Floats:
        return self.session.run(None, {"image": crop[None]})[0]


# These import onnx, which is slow. A warm start reads the cached graph and never calls them.


def _in_floats(path: Path) -> bytes:
    from core.networks.sface_graph import float_graph, read_sface

    return float_graph(read_sface(path))


def _in_integers(path: Path) -> bytes:
    from core.networks.sface_graph import read_sface
    from core.networks.sface_integers import integer_graph, load_scales

    return integer_graph(read_sface(path), load_scales())
