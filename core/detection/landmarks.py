"""Five landmarks from a face's box, by a cascade of linear regressions on gradient histograms.

This is the supervised descent of Xiong and De la Torre (2013), with the face aligned again before
every step, so that no step has to allow for its size or tilt.
"""

from dataclasses import dataclass
from pathlib import Path

import cv2
import numpy as np

from core.arrays import Floats, Pixels
from core.errors import ModelFileError
from core.images.align import FACE, MIRRORED_ORDER
from core.images.geometry import inverse, transform

FORMAT_VERSION = 1
PACKAGED = Path(__file__).with_name("landmarks.npz")

FRAME = FACE.widened(8, 0.75)
"""The crop in which each step describes the face."""
CONTEXT = FACE.widened(48, 0.75)
"""The crop around a first guess that holds every `FRAME` that the steps may come to."""

_PATCH = 24
_WHOLE = cv2.HOGDescriptor((FRAME.width, FRAME.height), (24, 24), (12, 12), (12, 12), 9)
_LOCAL = cv2.HOGDescriptor((_PATCH, _PATCH), (12, 12), (6, 6), (6, 6), 9)


@dataclass(frozen=True, eq=False)
class Glance:
    """The input of one regression step: the face, aligned by its current landmarks."""

    to_frame: Floats
    centres: Floats
    """(5, 2): the current landmarks in `FRAME`, moved to the centres of their patches."""
    descriptor: Floats
    """Histograms of the whole face and of each patch, the shape so far, and a one."""

    @classmethod
    def of(cls, grey: Pixels, landmarks: Floats) -> "Glance":
        to_frame = FRAME.from_photo(landmarks)
        crop = cv2.warpAffine(grey, to_frame[:2], (FRAME.width, FRAME.height))
        reach = (_PATCH - 1) / 2
        corners = np.round(transform(to_frame, landmarks) - reach).clip(0, FRAME.width - _PATCH)
        places = [(int(x), int(y)) for x, y in corners]
        parts = (
            _WHOLE.compute(crop),
            _LOCAL.compute(crop, (1, 1), (0, 0), places),
            (corners + reach - FRAME.landmarks).ravel() / 4,
            [1],
        )
        return cls(to_frame, corners + reach, np.concatenate(parts, dtype=np.float32))

    def moved(self, step: Floats) -> Floats:
        """The landmarks in the image's own coordinates after one regression."""
        points = self.centres + (self.descriptor @ step).reshape(5, 2)
        return transform(inverse(self.to_frame), points)


@dataclass(frozen=True, eq=False)
class LandmarkRegressor:
    in_box: Floats
    """(5, 2): the mean landmarks, in units of a Viola-Jones box."""
    steps: Floats
    """(steps, descriptor, 10)"""
    faceness: Floats
    """(descriptor,): the log-odds that the steps have come to rest on an upright face."""

    def refine(self, grey: Pixels, guess: Floats) -> tuple[Floats, float]:
        """The landmarks near `guess`, and the confidence that they are those of a face.

        The mirror image gives a second estimate; the mean of the two is steadier than either.
        """
        width = grey.shape[1]
        direct, direct_odds = self._descend(grey, guess)
        other, other_odds = self._descend(np.fliplr(grey).copy(), mirrored(guess, width))
        confidence = (1 + np.tanh((direct_odds + other_odds) / 4)) / 2  # the logistic of the mean
        return (direct + mirrored(other, width)) / 2, float(confidence)

    def _descend(self, grey: Pixels, landmarks: Floats) -> tuple[Floats, float]:
        for step in self.steps:
            glance = Glance.of(grey, landmarks)
            landmarks = glance.moved(step)
        return landmarks, float(glance.descriptor @ self.faceness)

    def save(self, path: Path) -> None:
        with path.open("wb") as file:
            np.savez_compressed(
                file,
                version=FORMAT_VERSION,
                in_box=self.in_box,
                steps=self.steps.astype(np.float16),
                faceness=self.faceness.astype(np.float32),
            )

    @classmethod
    def load(cls, path: Path = PACKAGED) -> "LandmarkRegressor":
        with np.load(path, allow_pickle=False) as arrays:
            if arrays["version"] != FORMAT_VERSION:
                raise ModelFileError(f"{path} is from another release. Install kedface again.")
            return cls(arrays["in_box"], arrays["steps"].astype(np.float32), arrays["faceness"])


def mirrored(landmarks: Floats, width: int) -> Floats:
    """The landmarks of the same face in the mirror image of a picture this wide."""
    return np.asarray(landmarks[MIRRORED_ORDER] * [-1, 1] + [width - 1, 0])
