"""The SFace embedding network (Zhong and others, 2021)."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np

from core.arrays import Floats, Pixels
from core.embedding.embedder import outputs_of_bands
from core.images.view import View
from core.networks.runtime import Runtime, Session
from core.networks.weights import SFACE


class SFace:
    def __init__(self, session: Session) -> None:
        self._session = session

    @classmethod
    def open(cls, runtime: Runtime) -> "SFace":
        """In 8 bits on a CPU. CUDA has no kernels for that, and keeps to floats."""
        if runtime.provider == "cuda":
            return cls(runtime.open(SFACE, _in_floats))
        return cls(runtime.open(SFACE, _in_integers))

    @classmethod
    def in_floats(cls, runtime: Runtime) -> "SFace":
        """As published, on any provider."""
        return cls(runtime.session(_in_floats(runtime.locate(SFACE))))

    def __call__(self, views: Sequence[View]) -> dict[str, Floats]:
        return outputs_of_bands(self.bands([view.crop() for view in views]))

    def bands(self, crops: Sequence[Pixels]) -> Floats:
        """(n, 7, 128) for aligned 112x112 RGB crops. The sum over bands is SFace's embedding.

        One run for each crop: a batch is no faster.
        """
        bands = np.empty((len(crops), 7, 128), np.float32)
        for row, crop in enumerate(crops):
            (bands[row],) = self._session.run(None, {"image": crop[None]})
        return bands


# These import onnx, which is slow. A warm start reads the cached graph and never calls them.


def _in_floats(path: Path) -> bytes:
    from core.networks.sface_graph import float_graph, read_sface

    return float_graph(read_sface(path))


def _in_integers(path: Path) -> bytes:
    from core.networks.sface_graph import read_sface
    from core.networks.sface_integers import integer_graph, load_scales

    return integer_graph(read_sface(path), load_scales())
