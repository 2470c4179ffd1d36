"""The SFace embedding network (Zhong and others, 2021)."""

from collections.abc import Sequence
from functools import partial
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
        """In 8 bits on a CPU. CUDA has no kernel for those products, and keeps to floats."""
        return cls(runtime.open(SFACE, partial(_rewrite, integers=runtime.provider == "cpu")))

    def __call__(self, views: Sequence[View]) -> dict[str, Floats]:
        return outputs_of_bands(self.bands([view.crop() for view in views]))

    def bands(self, crops: Sequence[Pixels]) -> Floats:
        """(n, 7, 128) for aligned 112x112 RGB crops. The sum over bands is SFace's embedding.

        One run for each crop: a batch is no faster, and its faces would round each other.
        """
        bands = np.empty((len(crops), 7, 128), np.float32)
        for row, crop in enumerate(crops):
            planes = np.ascontiguousarray(crop.transpose(2, 0, 1)[None], np.float32)
            bands[row] = self._session.run(None, {"image": planes})[0]
        return bands


def _rewrite(path: Path, integers: bool) -> bytes:
    from core.networks import (
        rewriting,  # onnx is slow to import, and a warm start has no need of it
    )

    return rewriting.sface(path, integers)
