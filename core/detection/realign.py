"""Better landmarks for an occluded face, from the part of it that shows.

A detector guesses the landmarks that an occlusion hides, and the crop comes out shifted or at the
wrong scale, which costs more matches than the occlusion itself. This is supervised descent (Xiong
and De la Torre, 2013) on gradient histograms. It looks only at the part that shows, so it learns
nothing of how occlusions were drawn.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import cv2
import numpy as np
from numpy.random import Generator

from core.arrays import Floats
from core.images.align import FACE, Frame, align, grey
from core.images.decode import Photo
from core.images.geometry import inverse, snapped, transform

VISIBLE_ROWS = {"mask": (-6, 66), "sunglasses": (64, 124)}
"""For each occlusion that misleads the detector, the rows of `FACE` that it leaves in view."""

_CELL = 12
_STEPS = 2

Example = tuple[Photo, Floats, Floats]
"""An occluded photo, the landmarks detected on it, and the true ones."""


@dataclass(frozen=True, eq=False)
class Realigner:
    top: int
    bottom: int
    steps: Floats
    """(steps, features + 1, 10): linear maps from histograms to the landmarks' shift in `FACE`."""

    def __call__(self, photo: Photo, landmarks: Floats) -> Floats:
        for step in self.steps:
            histograms = _histograms(photo, landmarks, self.top, self.bottom)
            landmarks = _moved(landmarks, snapped(histograms @ step))
        return landmarks

    @classmethod
    def fit(cls, kind: str, examples: Sequence[Example], rng: Generator) -> "Realigner":
        """Trains on each photo three times: with its own detector error, and with two others'."""
        top, bottom = VISIBLE_ROWS[kind]
        errors = np.array([_shift(true, seen) for _, seen, true in examples])
        photos = [photo for photo, _, _ in examples] * 3
        truths = [true for _, _, true in examples] * 3
        errors = np.vstack([errors, rng.permutation(errors), rng.permutation(errors)])
        guesses = [_moved(true, error) for true, error in zip(truths, errors, strict=True)]
        steps = []
        for _ in range(_STEPS):
            histograms = np.array(
                [_histograms(*pair, top, bottom) for pair in zip(photos, guesses, strict=True)]
            )
            wanted = np.array([_shift(*pair) for pair in zip(guesses, truths, strict=True)])
            # The ridge is fixed, so few examples give small and cautious steps.
            gram = histograms.T @ histograms + 40 * np.eye(histograms.shape[1])
            steps.append(np.linalg.solve(gram, histograms.T @ wanted))
            guesses = [_moved(*pair) for pair in zip(guesses, histograms @ steps[-1], strict=True)]
        return cls(top, bottom, np.array(steps, np.float32))


def _histograms(photo: Photo, landmarks: Floats, top: int, bottom: int) -> Floats:
    window = Frame(120, bottom - top, FACE.landmarks + np.array([4, -top]))
    cell, block = (_CELL, _CELL), (2 * _CELL, 2 * _CELL)
    descriptor = cv2.HOGDescriptor((window.width, window.height), block, cell, cell, 9)
    return np.append(descriptor.compute(grey(align(photo, landmarks, window))), np.float32(1))


def _shift(start: Floats, end: Floats) -> Floats:
    """How the crop of `end` differs from that of `start`, as ten offsets in the latter."""
    relative = FACE.from_photo(start) @ inverse(FACE.from_photo(end))
    return np.ravel(transform(relative, FACE.landmarks) - FACE.landmarks)


def _moved(landmarks: Floats, shift: Floats) -> Floats:
    to_photo = inverse(FACE.from_photo(landmarks))
    return transform(to_photo, FACE.landmarks + shift.reshape(5, 2))
