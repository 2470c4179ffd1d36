"""Whether a scene has changed enough to be worth a search for faces."""

import cv2
import numpy as np

from core.arrays import Pixels
from core.images.align import grey

MOTION_SIDE = 160
"""Frames are compared at this size, where a sensor's noise has averaged out."""

_LEAST_CHANGE = 8
"""The grey levels by which a pixel must differ to count as changed."""
_LEAST_PIXELS = 4
"""How many pixels must change: about the area of the smallest face that can be found."""


class MotionGate:
    """Compares each frame with the last that it let through, so that slow changes add up."""

    def __init__(self) -> None:
        self._last: Pixels | None = None

    def changed(self, small: Pixels) -> bool:
        """Whether the scene has changed. `small` is the RGB frame, reduced to `MOTION_SIDE`."""
        now, last = grey(small), self._last
        if last is not None and last.shape == now.shape:
            moved = np.count_nonzero(cv2.absdiff(now, last) >= _LEAST_CHANGE)
            if moved < _LEAST_PIXELS:
                return False
        self._last = now
        return True
