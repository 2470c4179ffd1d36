"""The YuNet face detector (Wu, Peng and Yu, 2023), on one image at one size."""

from functools import lru_cache
from pathlib import Path

import cv2
import numpy as np

from core.arrays import Floats, Pixels
from core.vision.faces import Box, Face
from core.vision.runtime import Runtime, Session
from core.vision.weights import YUNET

STRIDES = (8, 16, 32)


class YuNet:
    """Finds roughly upright faces of 10 to 300 pixels."""

    def __init__(self, session: Session) -> None:
        self._session = session

    @classmethod
    def open(cls, runtime: Runtime) -> "YuNet":
        return cls(runtime.open(YUNET, _rewrite))

    def __call__(self, image: Pixels, min_confidence: float) -> list[Face]:
        """The faces in an RGB image, most confident first."""
        height, width = (-(-side // 32) * 32 for side in image.shape[:2])
        planes = np.zeros((1, 3, height, width), np.float32)
        planes[0, :, : image.shape[0], : image.shape[1]] = image.transpose(2, 0, 1)[::-1]
        rows = self._session.run(None, {"image": planes})[0][0]

        confidence = np.sqrt(rows[:, 0] * rows[:, 1])
        found = np.flatnonzero(confidence >= min_confidence)
        rows, confidence = rows[found].astype(np.float64), confidence[found]
        anchors = _anchors(height, width)[found]
        origins, strides = anchors[:, :2], anchors[:, 2:]
        sizes = np.exp(rows[:, 4:6]) * strides
        boxes = np.hstack([origins + rows[:, 2:4] * strides - sizes / 2, sizes]).tolist()
        landmarks = origins[:, None] + rows[:, 6:].reshape(-1, 5, 2) * strides[:, None]
        return [
            Face(Box(*boxes[i]), landmarks[i], float(confidence[i]))
            for i in cv2.dnn.NMSBoxes(boxes, confidence.tolist(), 0, 0.3)
        ]


@lru_cache(maxsize=16)
def _anchors(height: int, width: int) -> Floats:
    """The x, y and stride that each row of the network's output belongs to."""
    grids = (np.mgrid[0:height:stride, 0:width:stride].reshape(2, -1) for stride in STRIDES)
    return np.vstack(
        [
            np.column_stack([x, y, np.full_like(x, stride)])
            for (y, x), stride in zip(grids, STRIDES, strict=True)
        ],
        dtype=np.float32,
    )


def _rewrite(path: Path) -> bytes:
    from core.vision import graphs  # onnx is slow to import, and a warm start has no need of it

    return graphs.yunet(path)
