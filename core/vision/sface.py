"""The SFace embedding network (Zhong and others, 2021)."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np

from core.arrays import Floats, Pixels
from core.vision.runtime import Runtime, Session
from core.vision.weights import SFACE

BATCH = 4
"""Faces in one run. They share a pass over the last layer's weights; more only take memory."""


class SFace:
    def __init__(self, session: Session) -> None:
        self._session = session

    @classmethod
    def open(cls, runtime: Runtime) -> "SFace":
        return cls(runtime.open(SFACE, _rewrite))

    def bands(self, crops: Sequence[Pixels]) -> Floats:
        """(n, 7, 128) for aligned 112x112 RGB crops. The sum over bands is SFace's embedding."""
        bands = np.empty((len(crops), 7, 128), np.float32)
        for start in range(0, len(crops), BATCH):
            batch = np.stack(crops[start : start + BATCH]).transpose(0, 3, 1, 2)
            planes = np.ascontiguousarray(batch, np.float32)
            output = self._session.run(None, {"image": planes})[0]
            bands[start : start + BATCH] = output.transpose(1, 0, 2)
        return bands


def _rewrite(path: Path) -> bytes:
    from core.vision import graphs  # onnx is slow to import, and a warm start has no need of it

    return graphs.sface(path)
