"""What every feature is computed from."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from core.arrays import Floats, Pixels
from core.images.align import FACE, Frame, align
from core.images.decode import Photo


@dataclass(frozen=True, eq=False)
class View:
    """One face in a photo, as it is or in a mirror."""

    photo: Photo
    landmarks: Floats
    mirrored: bool = False

    def crop(self, frame: Frame = FACE) -> Pixels:
        """The aligned RGB crop. Frames are symmetric, so a mirrored crop is aligned too."""
        pixels = self._face if frame is FACE else align(self.photo, self.landmarks, frame)
        return np.ascontiguousarray(pixels[:, ::-1]) if self.mirrored else pixels

    @cached_property
    def _face(self) -> Pixels:
        return align(self.photo, self.landmarks)
