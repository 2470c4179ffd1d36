"""A view of a face: its photo and landmarks, from which embedders cut aligned crops."""

from dataclasses import dataclass, field

import cv2
import numpy as np

from core.arrays import Floats, Pixels
from core.images.align import FACE, MARGIN, MARGINED, Frame, align
from core.images.decode import Photo


@dataclass(frozen=True, eq=False)
class View:
    """One face in a photo, as it is or in a mirror."""

    photo: Photo
    landmarks: Floats
    mirrored: bool = False
    _crops: dict[Frame, Pixels] = field(default_factory=dict, repr=False)
    """The crops cut so far, which a view shares with its mirror image."""

    def mirror(self) -> "View":
        return View(self.photo, self.landmarks, not self.mirrored, self._crops)

    def crop(self, frame: Frame = FACE) -> Pixels:
        """The aligned RGB crop. Frames are symmetric, so a mirrored crop is aligned too."""
        pixels = self._unmirrored(frame)
        return np.asarray(cv2.flip(pixels, 1)) if self.mirrored else pixels

    def _unmirrored(self, frame: Frame) -> Pixels:
        if frame not in self._crops:
            self._crops[frame] = (
                self._unmirrored(MARGINED)[MARGIN:-MARGIN, MARGIN:-MARGIN].copy()
                if frame is FACE
                else align(self.photo, self.landmarks, frame)
            )
        return self._crops[frame]
