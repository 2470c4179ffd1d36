"""Faces of people who do not exist, put together from parts of real ones.

A few thousand real people are too few to train on, and SFace can label any number of composites.
"""

import cv2
import numpy as np
from numpy.random import Generator

from core.arrays import Floats, Pixels, unit
from core.data.cache import Arrays
from core.embedding.sface import SFace
from core.images.align import FACE, MIRRORED_ORDER, grey
from core.training.distillation.portraits import FACE_AREA, MARGIN, PORTRAIT, Portraits, turn_of

_SIZE = FACE.width, FACE.height
_Y, _X = np.indices((FACE.height, FACE.width), np.float32)
_DONORS = 150
"""A composite takes its parts from among this many photos, the nearest in pose and light."""

# Each part is an ellipse: the landmarks it is placed by, how far below their mean its centre
# lies, and its half width and half height. Later parts are laid over earlier ones.
_PARTS = (
    ([0, 1, 2, 3, 4], 2, 36, 46),  # the cheeks, and all between them
    ([3, 4], 6, 28, 19),  # the mouth and chin
    ([0, 1], -5, 38, 16),  # the eyes and brows
    ([2], -4, 14, 15),  # the nose
)
_PART_CHANCES = (0.5, 0.7, 0.75, 0.7)


class Compositor:
    def __init__(self, portraits: Portraits) -> None:
        """Each photo is used twice: index `len(portraits) + i` is photo i mirrored."""
        self._pixels = portraits.pixels
        mirrored = portraits.landmarks[:, MIRRORED_ORDER] * [-1, 1] + [PORTRAIT.width - 1, 0]
        self._landmarks = np.concatenate([portraits.landmarks, mirrored]) - MARGIN
        self._chances = np.tile(portraits.chances(), 2) / 2
        light = np.array([_light(self._portrait(i)) for i in range(len(self._landmarks))])
        self._traits = np.column_stack([self._landmarks.reshape(-1, 10), 4 * light])
        self._traits = self._traits.astype(np.float32)
        self._squares = np.square(self._traits).sum(axis=1)

    def labelled(self, count: int, sface: SFace, rng: Generator) -> Arrays:
        """Returns new faces as grey `FACE` crops, with SFace's embeddings of them in colour."""
        crops = np.empty((count, FACE.height, FACE.width), np.uint8)
        embeddings = np.empty((count, 128), np.float32)
        bases = rng.choice(len(self._chances), count, p=self._chances)
        for row, base in enumerate(bases):
            face = self.compose(base, rng)
            crops[row], embeddings[row] = grey(face), unit(sface.bands([face]).sum(axis=(0, 1)))
        return {"crops": crops, "embeddings": embeddings, "turns": turn_of(self._landmarks[bases])}

    def compose(self, base: int, rng: Generator) -> Pixels:
        """The `FACE` crop of photo `base` with parts of others, in a new shape and tone."""
        face = self._portrait(base)[FACE_AREA].astype(np.float32)
        points = self._landmarks[base]
        for part, chance, donor in zip(_PARTS, _PART_CHANCES, self._donors(base, rng), strict=True):
            if rng.random() > chance:
                continue
            anchors, below, half_width, half_height = part
            x, y = points[anchors].mean(axis=0).tolist()
            offset = self._landmarks[donor, anchors].mean(axis=0) - (x, y) + MARGIN
            left, top = offset.round().clip(0, 2 * MARGIN).astype(int)
            given = self._portrait(donor)[top : top + FACE.height, left : left + FACE.width]
            reach = np.hypot((_X - x) / half_width, (_Y - y - below) / half_height)
            weight = np.clip(2.5 * (rng.uniform(1.1, 1.3) - reach), 0, 1)
            face = _blended(face, given.astype(np.float32), weight * min(1, rng.uniform(0.5, 2)))
        face = _reshaped(face, float(points[2, 0] + points[:2, 0].mean()) / 2, rng)
        tone = np.exp(rng.normal(0, 0.15) + rng.normal(0, 0.03, 3))
        curves = 255 * np.linspace(0, 1, 256)[:, None, None] ** tone
        return np.asarray(cv2.LUT(face.clip(0, 255).astype(np.uint8), curves.astype(np.uint8)))

    def _portrait(self, index: int) -> Pixels:
        mirrored, photo = divmod(index, len(self._pixels))
        return np.asarray(cv2.flip(self._pixels[photo], 1) if mirrored else self._pixels[photo])

    def _donors(self, base: int, rng: Generator) -> list[int]:
        distances = self._squares - 2 * self._traits @ self._traits[base]
        count = min(_DONORS, len(distances))
        nearest = np.argpartition(distances, count - 1)[:count]
        chances = self._chances[nearest] / self._chances[nearest].sum()
        return [int(donor) for donor in rng.choice(nearest, len(_PARTS), p=chances)]


def _light(portrait: Pixels) -> Floats:
    """Returns the log brightness of each quarter of the face, relative to their mean."""
    inner = grey(portrait[FACE_AREA][36:104, 26:86])
    quarters = np.log(cv2.resize(inner, (2, 2), interpolation=cv2.INTER_AREA) + 8.0).ravel()
    return np.asarray(quarters - quarters.mean())


def _blended(face: Floats, given: Floats, weight: Floats) -> Floats:
    """Blends `given` into `face`, matching its colour and broad shading so that no seam shows."""
    weight = np.asarray(cv2.merge([weight.astype(np.float32)] * 3))

    def shading(image: Floats) -> Floats:
        small = cv2.resize(image * weight, (14, 14), interpolation=cv2.INTER_AREA)
        return np.asarray(cv2.GaussianBlur(small, (0, 0), 1.8) + 0.5)

    gain = cv2.resize(shading(face) / shading(given), _SIZE)
    return np.asarray(face + weight * (given * gain - face))


def _reshaped(face: Floats, middle: float, rng: Generator) -> Floats:
    """Changes the face's shape by a smooth random warp, symmetric about the column `middle`."""
    field = np.zeros((2, FACE.height, FACE.width), np.float32)
    strength = rng.uniform(0.4, 1.1)
    for knots, spread in ((4, 1.8), (8, 0.9)):
        half = rng.normal(0, strength * spread, (2, knots, knots // 2)).astype(np.float32)
        across, down = np.concatenate([half, half[..., ::-1] * [[[-1]], [[1]]]], axis=2)
        for axis, coarse in enumerate((across, down)):
            field[axis] += cv2.resize(coarse, _SIZE, interpolation=cv2.INTER_CUBIC)
    field = field[:, :, (np.arange(FACE.width) + round(55.5 - middle)).clip(0, FACE.width - 1)]
    field[1] -= field[1, 46:98, 36:76].mean()  # alignment would undo a shift of the whole face
    return np.asarray(
        cv2.remap(face, _X + field[0], _Y + field[1], cv2.INTER_CUBIC, None, cv2.BORDER_REPLICATE)
    )
