"""Grey training crops for the embedder, with augmentations that preserve identity."""

from collections.abc import Sequence

import cv2
import numpy as np
from numpy.random import Generator

from core.arrays import Floats, Pixels, unit
from core.data.cache import Arrays
from core.images.align import FACE, grey
from core.training.augment.degrade import FLAWS, degrade
from core.training.augment.occlusions import KINDS
from core.training.distillation.overlays import Overlays
from core.training.distillation.portraits import FACE_AREA, MARGIN, Portraits, turn_of

LEFT, TOP, SIDE = 8, 16, 96
"""The part of the `FACE` crop that the embedder sees. It holds little hair and backdrop."""
CONDITIONS = ("poor", "unusable", "mask", "sunglasses")

_REAL_SHARE = 0.14
_OCCLUSIONS = {"mask": 0.1, "scarf": 0.015, "sunglasses": 0.07, "hat": 0.03}
_POOR_FROM, _UNUSABLE_FROM = (0.6, 1.0), (1.9, 2.6)
"""The severities of `degrade` between which a label rises from 0 to 1."""
_Y, _X = np.indices((FACE.height, FACE.width), np.float32)


class CropMaker:
    def __init__(
        self,
        portraits: Portraits,
        composites: Sequence[Arrays],
        overlays: Overlays,
        non_faces: Pixels,
    ) -> None:
        real = {
            "crops": np.stack([grey(pixels[FACE_AREA]) for pixels in portraits.pixels]),
            "embeddings": _towards_person(portraits),
            "turns": turn_of(portraits.landmarks),
        }
        self._crops, embeddings, self._turns = (
            np.concatenate([part[name] for part in (real, *composites)]) for name in real
        )
        # Composites have a little in common that real faces lack, so each kind has its own mean.
        count = len(portraits)
        embeddings[:count] -= np.average(embeddings[:count], 0, portraits.chances())
        embeddings[count:] -= embeddings[count:].mean(axis=0)
        self._embeddings = unit(embeddings)
        self._real = np.cumsum(portraits.chances())
        self._portraits, self._overlays, self._non_faces = portraits, overlays, non_faces

        rng = np.random.default_rng(0)
        self._noise = rng.standard_normal((512, 512), np.float32)
        coarse = rng.standard_normal((40, 40), np.float32)
        self._blotches = np.asarray(
            cv2.resize(coarse, (2000, 2000), interpolation=cv2.INTER_CUBIC), np.float32
        )

    def batch(self, size: int, rng: Generator) -> tuple[Floats, Floats, Floats]:
        """Crops, the embeddings that they should give, and their `CONDITIONS`.

        Rows 0 and 1, 2 and 3 and so on look as if one camera took them.
        """
        real = np.searchsorted(self._real[:-1], rng.random(size))
        composite = rng.integers(len(self._real), len(self._crops), size)
        faces = np.where(rng.random(size) < _REAL_SHARE, real, composite)
        faces = faces[np.argsort(abs(self._turns[faces]))]
        crops = np.empty((size, SIDE, SIDE), np.float32)
        conditions = np.zeros((size, len(CONDITIONS)), np.float32)
        for first in range(0, size, 2):
            rows = np.s_[first : first + 2]
            crops[rows], conditions[rows] = self._pair(faces[rows].tolist(), rng)
        return crops, self._embeddings[faces], conditions

    def _pair(self, faces: list[int], rng: Generator) -> tuple[Floats, list[float]]:
        side = 1 if rng.random() < 0.5 else -1
        turn = side * abs(self._turns[faces[0]])
        pair = np.array(
            [self._crops[face, :, :: side if self._turns[face] > 0 else -side] for face in faces],
            np.float32,
        )
        if no_face := rng.random() < 0.015:
            pair = np.array([self._no_face(rng) for _ in faces], np.float32)
        worn = [kind for kind, chance in _OCCLUSIONS.items() if rng.random() < chance]
        for kind in worn:
            self._occlude(pair, kind, turn, rng)
        self._light(pair, turn, rng)
        _surround(pair, turn, rng)
        severity = rng.uniform(0.3, 3.2) ** 2 / 3.2 if rng.random() < 0.07 else 0
        if severity:
            flaw = FLAWS[rng.integers(len(FLAWS))]
            pair = np.array([_degraded(crop, flaw, severity, rng) for crop in pair], np.float32)
        masked = "mask" in worn or "scarf" in worn
        error = rng.uniform(0.3, 1.3) * (1.5 if worn or severity else 1)
        pair = np.stack([_misaligned(crop, error, rng) for crop in pair])
        return self._photographed(pair, rng), [
            max(no_face, _ramp(severity, *_POOR_FROM)),
            max(no_face, _ramp(severity, *_UNUSABLE_FROM)),
            masked,
            "sunglasses" in worn,
        ]

    def _no_face(self, rng: Generator) -> Pixels:
        """Something that resembles a face, a face upside down, or a corner of a portrait."""
        index, kind = rng.integers([len(self._portraits), 5])
        if kind < 3:
            return grey(rng.choice(self._non_faces)[FACE_AREA])
        if kind == 3:
            return np.asarray(self._crops[index, ::-1])
        corner = np.rot90(self._portraits.pixels[index], int(rng.integers(4)))
        reach = rng.integers(MARGIN, 2 * MARGIN)
        return np.asarray(cv2.resize(grey(corner[:reach, :reach].copy()), _X.shape))

    def _occlude(self, pair: Floats, kind: str, turn: float, rng: Generator) -> None:
        sheet = self._overlays.row_for(turn, rng), KINDS.index(kind)
        light = min(max(pair[:, 40:100, 30:82].mean() / 140, 0.3), 1) * rng.uniform(0.75, 1.1)
        pair *= self._overlays.transparency[sheet][FACE_AREA] * np.float32(1 / 255)
        pair += grey(self._overlays.paint[sheet][FACE_AREA]) * np.float32(light)

    def _light(self, pair: Floats, turn: float, rng: Generator) -> None:
        """Relights the pair in place, at times by one lamp or by smoothly varying light."""
        chance = rng.random()
        if chance < 0.3:
            lamp = self._overlays.lights[self._overlays.row_for(turn, rng)][FACE_AREA]
            light = lamp + np.float32(255 * rng.uniform(0.15, 0.9) ** 2)
            pair *= light * np.float32(rng.uniform(0.8, 1.2) / light[40:100, 30:82].max())
        elif chance < 0.65:
            pair *= np.exp(_patch(self._blotches, _X.shape, rng) * rng.uniform(0.05, 0.3) - 0.1)

    def _photographed(self, pair: Floats, rng: Generator) -> Floats:
        """Applies a camera's random focus, tone curve and noise."""
        both: Floats = pair.reshape(-1, SIDE)
        if rng.random() < 0.55:
            soft = np.asarray(cv2.GaussianBlur(both, (5, 5), rng.uniform(0.7, 1.3)), np.float32)
            both = soft if rng.random() < 0.35 else both + rng.uniform(0.3, 2) * (both - soft)
        both = 255 * (both * (1 / 255)).clip(1e-3, 1) ** float(np.exp(rng.normal(0, 0.25)))
        if rng.random() < 0.35:
            both += _patch(self._noise, both.shape, rng) * (rng.uniform(0, 0.04) * both.mean())
        return np.asarray(both.clip(0, 255).reshape(pair.shape))


def _towards_person(portraits: Portraits) -> Floats:
    """Each photo's embedding, moved most of the way to the mean of its person's photos."""
    people, person = np.unique(portraits.people, return_inverse=True)
    sums = np.zeros((len(people), portraits.embeddings.shape[1]), np.float32)
    np.add.at(sums, person, portraits.embeddings)
    return unit(portraits.embeddings + 2 * unit(sums)[person])


def _surround(pair: Floats, turn: float, rng: Generator) -> None:
    """Sometimes adds a plain backdrop, and sometimes the black border of a tight crop."""
    if rng.random() < 0.2:
        across, down = (_X - float(56 - 0.9 * turn)) / rng.uniform(40, 50), (_Y - 55) / 70
        outside = np.clip(10 * (across**2 + down**2 - 1), 0, 1)
        pair += outside * (rng.uniform(10, 245) - pair)
    if rng.random() < 0.18:
        closeness = rng.random()
        margins = np.array([6, 0, 6, -12]) + closeness * np.array([15, 34, 15, 18])
        left, top, right, bottom = (margins + rng.normal(0, 3, 4)).clip(0).astype(int)
        pair[:, :top] = pair[:, FACE.height - bottom :] = 0
        pair[:, :, :left] = pair[:, :, FACE.width - right :] = 0


def _degraded(crop: Floats, flaw: str, severity: float, rng: Generator) -> Pixels:
    pixels, _ = degrade(crop.clip(0, 255).astype(np.uint8), FACE.landmarks, flaw, severity, rng)
    return np.asarray(cv2.resize(grey(pixels), _X.shape))


def _misaligned(crop: Floats, error: float, rng: Generator) -> Floats:
    """The part that the embedder sees, when landmarks are out by about `error` pixels."""
    zoom, tilt, x, y = (error * rng.standard_normal(4) * (0.025, 0.025, 1.2, 1.2)).tolist()
    centre_x, centre_y = 56 - LEFT, 72 - TOP
    matrix = np.array(
        [
            [1 + zoom, -tilt, LEFT + x - zoom * centre_x + tilt * centre_y],
            [tilt, 1 + zoom, TOP + y - tilt * centre_x - zoom * centre_y],
        ]
    )
    flags = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
    return np.asarray(cv2.warpAffine(crop, matrix, (SIDE, SIDE), None, flags, cv2.BORDER_REPLICATE))


def _patch(field: Floats, shape: tuple[int, ...], rng: Generator) -> Floats:
    y, x = int(rng.integers(len(field) - shape[0])), int(rng.integers(len(field) - shape[1]))
    return field[y : y + shape[0], x : x + shape[1]]


def _ramp(value: float, start: float, end: float) -> float:
    return min(max((value - start) / (end - start), 0), 1)
