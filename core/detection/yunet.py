"""The YuNet face detector (Wu, Peng and Yu, 2023), at one size."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import lru_cache, partial
from pathlib import Path

import cv2
import numpy as np

from core.arrays import Floats, Ints, Pixels
from core.detection.detector import Box, Face
from core.images.geometry import snapped
from core.networks.runtime import Runtime, Session
from core.networks.weights import OWN_DETECTOR, YUNET

STRIDES = (8, 16, 32)
_MAX_ANCHORS = 6000
"""Only the most confident are read. A face lights up about ten."""


@dataclass(frozen=True)
class YuNet:
    """Finds roughly upright faces of 10 to 300 pixels."""

    run: Callable[[Pixels], Floats]
    """From RGB images (n, height, width, 3), with sides in multiples of 32, to (n, anchors, 16)."""

    @classmethod
    def open(cls, runtime: Runtime) -> "YuNet":
        return cls(partial(_run_rewritten, runtime.open(YUNET, _rewrite)))

    @classmethod
    def student(cls, runtime: Runtime, path: Path = OWN_DETECTOR.path) -> "YuNet":
        """Our own detector, which has the published YuNet's input and gives the same rows."""
        return cls(partial(_run_student, runtime.session(path)))

    def __call__(self, image: Pixels, min_confidence: float) -> list[Face]:
        return self.each([image], min_confidence)[0]

    def each(self, images: Sequence[Pixels], min_confidence: float) -> list[list[Face]]:
        """The faces in each of several images of one size. `min_confidence` must be above 0."""
        height, width, _ = images[0].shape
        batch = np.zeros((len(images), -(-height // 32) * 32, -(-width // 32) * 32, 3), np.uint8)
        for padded, image in zip(batch, images, strict=True):
            padded[:height, :width] = image
        anchors = _anchors(*batch.shape[1:3])
        return [_faces(rows, anchors, min_confidence) for rows in self.run(batch)]


def _run_rewritten(session: Session, images: Pixels) -> Floats:
    return session.run(None, {"image": images.reshape(len(images), 1, images.shape[1], -1)})[0]


def _run_student(session: Session, images: Pixels) -> Floats:
    planes = (np.array([cv2.split(image)[::-1]], np.float32) for image in images)
    return np.array([session.run(None, {"image": one})[0] for one in planes])


def _faces(all_rows: Floats, all_anchors: Ints, min_confidence: float) -> list[Face]:
    # The confidence is at most the root of the object's score. The few anchors that pass that are
    # read faster by plain Python than by NumPy.
    found = (all_rows[:, 1] >= _logit(min_confidence**2)).nonzero()[0]
    if len(found) > _MAX_ANCHORS:
        found = found[np.argsort(-all_rows[found, 1])[:_MAX_ANCHORS]]
    anchors, rows = all_anchors.take(found, 0).tolist(), all_rows.take(found, 0)
    boxes, confidences = [], []
    for (x, y, stride), row in zip(anchors, rows[:, :6].tolist(), strict=True):
        kind, thing, dx, dy, wide, high = row
        across, down = math.exp(wide) * stride, math.exp(high) * stride
        boxes.append((x + dx * stride - across / 2, y + dy * stride - down / 2, across, down))
        confidences.append(((1 + math.exp(-kind)) * (1 + math.exp(-thing))) ** -0.5)
    kept = cv2.dnn.NMSBoxes(boxes, confidences, min_confidence, 0.3)
    return [_face(boxes[i], anchors[i], rows[i, 6:].tolist(), confidences[i]) for i in kept]


def _face(box: Sequence[float], anchor: list[int], offsets: list[float], confidence: float) -> Face:
    x, y, stride = anchor
    points = [start + offset * stride for start, offset in zip(5 * (x, y), offsets, strict=True)]
    coordinates = snapped(np.array([*box, *points]))
    return Face(Box(*coordinates[:4].tolist()), coordinates[4:].reshape(5, 2), confidence)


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
