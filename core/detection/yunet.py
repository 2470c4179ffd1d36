"""The YuNet face detector (Wu, Peng and Yu, 2023), on one image at one size."""

import math
from collections.abc import Sequence
from functools import lru_cache
from pathlib import Path

import cv2
import numpy as np

from core.arrays import Ints, Pixels
from core.detection.detector import Box, Face
from core.images.geometry import snapped
from core.networks.runtime import Runtime, Session
from core.networks.weights import YUNET

STRIDES = (8, 16, 32)
_MAX_ANCHORS = 6000
"""Only the most confident are read. A face lights up about ten."""


class YuNet:
    """Finds roughly upright faces of 10 to 300 pixels."""

    def __init__(self, session: Session) -> None:
        self._session = session

    @classmethod
    def open(cls, runtime: Runtime) -> "YuNet":
        return cls(runtime.open(YUNET, _rewrite))

    def __call__(self, image: Pixels, min_confidence: float) -> list[Face]:
        """The faces in an RGB image, most confident first. `min_confidence` is above 0."""
        height, width = [-(-side // 32) * 32 for side in image.shape[:2]]
        planes = np.zeros((1, 3, height, width), np.float32)
        inside = planes[0, :, : image.shape[0], : image.shape[1]]
        inside[2], inside[1], inside[0] = cv2.split(image)
        (rows,) = self._session.run(None, {"image": planes})

        # The confidence is at most the root of the object's score. The few anchors that pass
        # that are read faster by plain Python than by NumPy.
        found = (rows[:, 1] >= _logit(min_confidence**2)).nonzero()[0]
        if len(found) > _MAX_ANCHORS:
            found = found[np.argsort(-rows[found, 1])[:_MAX_ANCHORS]]
        anchors, rows = _anchors(height, width)[found].tolist(), rows[found].tolist()
        boxes, confidences = [], []
        for (x, y, stride), row in zip(anchors, rows, strict=True):
            kind, thing, dx, dy, wide, high = row[:6]
            across, down = math.exp(wide) * stride, math.exp(high) * stride
            boxes.append((x + dx * stride - across / 2, y + dy * stride - down / 2, across, down))
            confidences.append(((1 + math.exp(-kind)) * (1 + math.exp(-thing))) ** -0.5)
        kept = cv2.dnn.NMSBoxes(boxes, confidences, min_confidence, 0.3)
        return [_face(boxes[i], anchors[i], rows[i][6:], confidences[i]) for i in kept]


def _face(box: Sequence[float], anchor: list[int], offsets: list[float], confidence: float) -> Face:
    x, y, stride = anchor
    pairs = zip(offsets[0::2], offsets[1::2], strict=True)
    landmarks = np.array([(x + dx * stride, y + dy * stride) for dx, dy in pairs])
    return Face(Box(*snapped(np.array(box)).tolist()), snapped(landmarks), confidence)


def _logit(probability: float) -> float:
    return math.log(probability / (1 - probability))


@lru_cache(maxsize=16)
def _anchors(height: int, width: int) -> Ints:
    """The x, y and stride that each row of the network's output belongs to."""
    grids = (np.mgrid[0:height:stride, 0:width:stride].reshape(2, -1) for stride in STRIDES)
    return np.vstack(
        [
            np.column_stack([x, y, np.full_like(x, stride)])
            for (y, x), stride in zip(grids, STRIDES, strict=True)
        ]
    )


def _rewrite(path: Path) -> bytes:
    from core.networks.yunet_graph import yunet_graph  # a warm start is spared importing onnx

    return yunet_graph(path)
