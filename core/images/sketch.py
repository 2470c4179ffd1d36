"""Painting shapes over a face. They are given in the coordinates of `align.FACE`."""

from collections.abc import Sequence
from dataclasses import dataclass

import cv2
import numpy as np

from core.arrays import Floats, Pixels
from core.images.align import FACE
from core.images.geometry import resize, shift, transform

_MARGIN, _SCALE = 32, 1.5
_CANVAS = FACE.widened(_MARGIN, _SCALE)
_TO_CANVAS = resize(_SCALE) @ shift(_MARGIN, _MARGIN)
GRID = (np.mgrid[: _CANVAS.height, : _CANVAS.width] / _SCALE - _MARGIN).astype(np.float32)
"""The y and the x of each pixel of a sketch, for paint that varies across it."""
_SHAPE = _CANVAS.height, _CANVAS.width

Points = Sequence[Sequence[float]] | Floats


@dataclass(frozen=True, eq=False)
class Layer:
    paint: Floats
    """Premultiplied by its opacity."""
    transparency: Floats

    def onto(self, pixels: Pixels) -> Pixels:
        return np.asarray(cv2.convertScaleAbs(pixels * self.transparency + self.paint))


class Sketch:
    """A transparent sheet over a face."""

    def __init__(self) -> None:
        self._paint = np.zeros((*_SHAPE, 3), np.float32)  # premultiplied by opacity
        self._opacity = np.zeros((*_SHAPE, 1), np.float32)

    def fill(self, outline: Points, paint: Floats, opacity: float | Floats = 1.0) -> None:
        stencil = np.zeros(_SHAPE, np.uint8)
        cv2.fillPoly(stencil, [_fixed_point(outline)], 255, cv2.LINE_AA, 4)
        self._lay(stencil, paint, opacity)

    def stroke(self, path: Points, paint: Floats, width: float, closed: bool = False) -> None:
        stencil = np.zeros(_SHAPE, np.uint8)
        thickness = max(1, round(width * _SCALE))
        cv2.polylines(stencil, [_fixed_point(path)], closed, 255, thickness, cv2.LINE_AA, 4)
        self._lay(stencil, paint, 1.0)

    def onto(self, pixels: Pixels, to_face: Floats, light: float = 1.0) -> Pixels:
        """A copy of `pixels` with this sheet on it; `to_face` maps them to `align.FACE`."""
        return self.layer(pixels.shape[1], pixels.shape[0], to_face, light).onto(pixels)

    def layer(self, width: int, height: int, to_face: Floats, light: float = 1.0) -> Layer:
        """This sheet in the pixels of any image of that size and place."""
        sheet = cv2.GaussianBlur(np.dstack([self._paint * light, self._opacity]), (0, 0), 0.8)
        flags = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
        sheet = cv2.warpAffine(sheet, (_TO_CANVAS @ to_face)[:2], (width, height), flags=flags)
        paint, opacity = np.split(np.asarray(sheet, np.float32), [3], axis=2)
        return Layer(paint.copy(), (1 - opacity).repeat(3, axis=2))

    def _lay(self, stencil: Pixels, paint: Floats, opacity: float | Floats) -> None:
        x, y, width, height = cv2.boundingRect(stencil)
        area = np.s_[y : y + height, x : x + width]
        alpha = (stencil * np.float32(opacity / 255))[area][..., None]
        self._paint[area] += alpha * (
            np.broadcast_to(paint, self._paint.shape)[area] - self._paint[area]
        )
        self._opacity[area] += alpha * (1 - self._opacity[area])


def curve(points: Points, closed: bool = True) -> Floats:
    """A smooth line along a polygon, by Chaikin's corner cutting."""
    line = np.asarray(points, float)
    for _ in range(3):
        following = np.roll(line, -1, axis=0)
        cut = np.stack([0.75 * line + 0.25 * following, 0.25 * line + 0.75 * following], axis=1)
        line = cut.reshape(-1, 2) if closed else np.vstack([line[0], *cut[:-1], line[-1]])
    return line


def _fixed_point(points: Points) -> np.typing.NDArray[np.int32]:
    return np.asarray(np.round(transform(_TO_CANVAS, np.asarray(points, float)) * 16), np.int32)
