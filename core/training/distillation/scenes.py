"""Pictures for the detector to learn from: portraits pasted over clutter, in every condition."""

from dataclasses import dataclass

import cv2
import numpy as np
from cv2.typing import MatLike
from numpy.random import Generator

from core.arrays import Floats, Pixels
from core.images.align import MIRRORED_ORDER, grey
from core.images.geometry import resize, rotation, shift, transform
from core.training.augment.occlusions import KINDS
from core.training.distillation.overlays import Overlays
from core.training.distillation.portraits import MARGIN, PORTRAIT, Portraits, turn_of

_SIDE = PORTRAIT.width
_BACKDROP_SIDE = 256
_FACE_WIDTH = 80
"""The width of a typical face in a portrait, in pixels."""
_CLOSE_UP_SCALE = 0.8
"""The scale of a portrait at which the face search takes its final landmarks."""
_OCCLUSIONS = {"mask": 0.15, "sunglasses": 0.09, "scarf": 0.03, "hat": 0.05}
_CONFIDENCE_BY_TILT = (0, 20, 45, 70, 100, 180), (0.955, 0.945, 0.85, 0.6, 0.42, 0.33)
"""Confidence falls with tilt, as YuNet's does. The search uses that to find which way is up."""


@dataclass(frozen=True, eq=False)
class PlacedFace:
    centre: Floats
    size: Floats
    """The width and height of the face's box."""
    landmarks: Floats
    confidence: float
    """The confidence that the detector should report."""
    importance: float
    """The weight of errors in its landmarks."""


Scene = tuple[Pixels, list[PlacedFace]]


class SceneMaker:
    def __init__(self, portraits: Portraits, overlays: Overlays, non_faces: Pixels) -> None:
        self._portraits, self._overlays, self._non_faces = portraits, overlays, non_faces
        self._turns = turn_of(portraits.landmarks)
        chances = portraits.chances() * (1 + np.square(self._turns / 9))  # LFW has few profiles
        self._cumulative = np.cumsum(chances / chances.sum())
        rng = np.random.default_rng(0)
        self._noise = rng.standard_normal((512, 512, 3), np.float32)
        self._backdrops = [
            self._clutter(_BACKDROP_SIDE, rng) for _ in range(len(portraits) // 3 + 1)
        ]
        reach = np.hypot(*(np.indices((_SIDE, _SIDE)) / (_SIDE / 2) - 1) / [[[1]], [[0.8]]])
        self._oval = (255 * np.clip(6 * (0.95 - reach), 0, 1)).astype(np.uint8)
        self._head = np.clip(6 * (0.72 - reach[2::4, 2::4, None]), 0, 1).astype(np.float32)

    def first_batch(self, rng: Generator) -> list[Scene]:
        """Returns a batch for the first round: usually small scenes, at times a few large."""
        if rng.random() < 0.75:
            return [make(128, rng) for make in (self.close_up, self.crowd) * 16]
        return [self.crowd(256, rng) for _ in range(8)]

    def second_batch(self, rng: Generator) -> list[Scene]:
        """Returns a batch for the second round, which adds far faces and non-faces.

        Far faces come in large scenes, or the network would look for them only near an edge.
        """
        batches = [
            (128, [self.close_up] * 20 + [self.crowd] * 10 + [self.non_face] * 2),
            (256, [self.far_faces] * 2 + [self.crowd] * 7),
            (384, [self.far_faces] * 2 + [self.crowd] * 3),
        ]
        side, kinds = batches[rng.choice(3, p=(0.45, 0.3, 0.25))]
        return [make(side, rng) for make in kinds]

    def close_up(self, side: int, rng: Generator) -> Scene:
        """Makes a scene of one centred, nearly upright face, as in the search's second pass."""
        canvas = np.zeros((side, side, 3), np.uint8)
        scale = _CLOSE_UP_SCALE * np.exp(rng.normal(0, 0.1))
        place = side / 2 + rng.normal(0, 4, 2)
        tilt = rng.normal(0, 6 if rng.random() < 0.8 else 20)
        if rng.random() < 0.08:
            self._paste(canvas, self._decoy(rng), None, _placing(scale, tilt, place, rng))
            return self._photographed(canvas, rng), []
        tight = rng.random() < 0.25
        face = self._add_face(canvas, scale, tilt, place, rng, _tight(rng) if tight else None, 2)
        return self._photographed(canvas, rng), [face]

    def crowd(self, side: int, rng: Generator) -> Scene:
        """Makes a scene with faces of any size and tilt, and decoys that are not faces."""
        width = np.exp(rng.uniform(np.log(12 if side < 200 else 30), np.log(1.15 * side)))
        alone = width > 0.4 * side and rng.random() < 0.4
        canvas = np.zeros((side, side, 3), np.uint8) if alone else self._backdrop(side, rng)
        cells = min(max(int(side / (2.2 * width)), 1), 3)
        faces = []
        for cell in np.ndindex(cells, cells):
            scale = max(width * rng.uniform(0.7, 1.1), 11) / _FACE_WIDTH
            play = max(0.5 - 70 * scale * cells / side, 0.1 if cells > 1 else 0.25)
            place = (np.add(cell, 0.5) + rng.uniform(-play, play, 2)) * side / cells
            tilt = rng.normal(0, 15) if rng.random() < 0.8 else rng.uniform(-180, 180)
            outline = _tight(rng) if alone or rng.random() < 0.1 else self._oval
            chance = rng.random()
            if chance < 0.65:
                faces.append(self._add_face(canvas, scale, tilt, place, rng, outline, 1))
            elif chance < 0.85:
                self._paste(canvas, self._decoy(rng), outline, _placing(scale, tilt, place, rng))
        return self._photographed(canvas, rng), faces

    def far_faces(self, side: int, rng: Generator) -> Scene:
        """Makes a scene of small faces among empty patches, so a patch's edge is no cue."""
        fading = rng.random() ** 2
        canvas = self._backdrop(side, rng)
        canvas = np.asarray(
            cv2.convertScaleAbs(canvas, None, 1 - fading, fading * rng.uniform(0, 220))
        )
        cell, faces = int(rng.integers(42, 65)), []
        reach = np.hypot(*(np.indices((cell, cell)) * 2 / cell - 1))
        opacity = (255 * np.clip(3 * (1 - reach), 0, 1)).astype(np.uint8)
        cells = np.array(list(np.ndindex(side // cell, side // cell)))
        for corner in cell * rng.permutation(cells)[: rng.integers(side // 8)]:
            area = canvas[corner[1] :, corner[0] :][:cell, :cell]
            if rng.random() < 0.5:
                _blend(area, cv2.resize(self._backdrop(128, rng), (cell, cell)), opacity)
                continue
            index, tilt = self._draw(rng), rng.normal(0, 12)
            scale = np.exp(rng.uniform(np.log(10), np.log(0.5 * cell))) / _FACE_WIDTH
            matrix = _placing(scale, tilt, corner + cell * rng.uniform(0.42, 0.58, 2), rng)
            pixels = cv2.resize(self._dressed(index, rng), None, None, 0.25, 0.25, cv2.INTER_AREA)
            pixels = pixels * (1 - rng.uniform(0, 0.75) * (rng.random() < 0.5) * self._head)
            pixels += rng.uniform(0, 0.7) * rng.random() * (rng.uniform(0, 200) - pixels)
            # Its edges, short of the black corners that alignment leaves, are drawn out to fill.
            to_cell = shift(*-corner) @ matrix @ resize(4) @ shift(5, 5)
            inner = pixels[5:-5, 5:-5].astype(np.uint8)
            patch = cv2.warpAffine(
                inner, to_cell[:2], (cell, cell), borderMode=cv2.BORDER_REPLICATE
            )
            _blend(area, patch, opacity)
            faces.append(self._placed(index, matrix, tilt, 0.3))
        return self._photographed(canvas, rng), faces

    def non_face(self, side: int, rng: Generator) -> Scene:
        """Makes a scene with something that only resembles a face."""
        canvas, pixels = self._backdrop(side, rng), rng.choice(self._non_faces)
        place, scale = side / 2 + rng.normal(0, 4, 2), _CLOSE_UP_SCALE * rng.uniform(0.6, 1.2)
        self._paste(canvas, pixels, None, _placing(scale, rng.normal(0, 10), place, rng))
        return self._photographed(canvas, rng), []

    def _add_face(
        self,
        canvas: Pixels,
        scale: float,
        tilt: float,
        place: Floats,
        rng: Generator,
        outline: Pixels | None,
        importance: float,
    ) -> PlacedFace:
        index = self._draw(rng)
        matrix = _placing(scale, tilt, place, rng)
        self._paste(canvas, self._dressed(index, rng), outline, matrix)
        return self._placed(index, matrix, tilt, importance)

    def _placed(self, index: int, matrix: Floats, tilt: float, importance: float) -> PlacedFace:
        landmarks = transform(matrix, self._portraits.landmarks[index])
        if np.linalg.det(matrix) < 0:
            landmarks = landmarks[MIRRORED_ORDER]
        box = self._portraits.boxes[index]
        return PlacedFace(
            transform(matrix, box[:2] + box[2:] / 2),
            np.sqrt(np.square(matrix[:2, :2]) @ np.square(box[2:])),
            landmarks,
            float(np.interp(abs(tilt), *_CONFIDENCE_BY_TILT)),
            importance if abs(tilt) < 50 else 0.15,
        )

    def _draw(self, rng: Generator) -> int:
        return int(np.searchsorted(self._cumulative[:-1], rng.random()))

    def _dressed(self, index: int, rng: Generator) -> Pixels:
        """The portrait, perhaps occluded and perhaps under one harsh lamp."""
        pixels, overlays = self._portraits.pixels[index], self._overlays
        for kind, chance in _OCCLUSIONS.items():
            if rng.random() < chance:
                sheet = overlays.row_for(self._turns[index], rng), KINDS.index(kind)
                kept = cv2.multiply(pixels, _rgb(overlays.transparency[sheet]), scale=1 / 255)
                pixels = cv2.addWeighted(kept, 1, overlays.paint[sheet], rng.uniform(0.6, 1.05), 0)
        if rng.random() < 0.25:
            light = overlays.lights[overlays.row_for(self._turns[index], rng)]
            ambient = rng.uniform(0.15, 0.7) ** 2
            light = cv2.convertScaleAbs(light, alpha=1 - ambient, beta=255 * ambient)
            pixels = cv2.multiply(pixels, _rgb(light), scale=rng.uniform(0.9, 1.6) / 255)
        return np.asarray(pixels)

    def _decoy(self, rng: Generator) -> Pixels:
        """A portrait cut into shuffled tiles, or a head with no face."""
        pixels = self._portraits.pixels[self._draw(rng)]
        if rng.random() < 0.4:
            count = int(rng.choice([8, 13]))
            tiles = pixels.reshape(count, _SIDE // count, count, -1).swapaxes(1, 2)
            tiles = rng.permutation(tiles.reshape(count**2, *tiles.shape[2:])).reshape(tiles.shape)
            return np.asarray(tiles.swapaxes(1, 2).reshape(pixels.shape))
        top = MARGIN + rng.integers(-20, 12)
        hair = cv2.resize(pixels[top : top + 28, MARGIN + 20 : -MARGIN - 20], (104, 124))
        head, area = pixels.copy(), np.s_[MARGIN : MARGIN + 124, MARGIN + 4 : MARGIN + 108]
        _blend(head[area], hair, cv2.resize(self._oval[4:-4, 22:-22], (104, 124)))
        return np.asarray(head)

    def _backdrop(self, side: int, rng: Generator) -> Pixels:
        if side > _BACKDROP_SIDE:
            return np.asarray(cv2.resize(self._backdrop(_BACKDROP_SIDE, rng), (side, side)))
        y, x = rng.integers(_BACKDROP_SIDE - side + 1, size=2)
        part = self._backdrops[rng.integers(len(self._backdrops))][y : y + side, x : x + side]
        return np.asarray(cv2.flip(part, int(rng.integers(-1, 2))))

    def _clutter(self, side: int, rng: Generator) -> Pixels:
        """Tiled edges of a portrait, at times with shapes and letters drawn over them."""
        pixels = self._portraits.pixels[self._draw(rng)]
        edges = pixels[:, :56], pixels[:, -56:], pixels[:64], pixels[-44:]
        turn = rng.choice([0, 0, 90, rng.uniform(0, 360)])
        matrix = (
            rotation(turn) @ resize(np.exp(rng.uniform(-0.7, 1.2))) @ shift(-rng.uniform(0, 99), 0)
        )
        canvas = cv2.warpAffine(
            edges[rng.integers(4)], matrix[:2], (side, side), borderMode=cv2.BORDER_REFLECT
        )
        for _ in range(rng.integers(-30, 50)):
            x, y, a, b, shape = rng.integers([side, side, side // 4, side // 4, 5]).tolist()
            colour = (rng.uniform(0, 255) + rng.normal(0, 30, 3)).tolist()
            if shape == 0:
                cv2.ellipse(canvas, (x, y), (a // 2, b // 2), x, 0, 360, colour, -1)
            elif shape == 1:
                cv2.rectangle(canvas, (x, y), (x + a, y + b), colour, (-1, 1, 2)[a % 3])
            elif shape == 2:
                cv2.line(canvas, (x, y), (4 * a, 4 * b), colour, 1 + a % 4)
            elif shape == 3:
                cv2.circle(canvas, (x, y), 1 + a // 4, colour, (-1, 2)[b % 2])
            else:
                letters = bytes(rng.integers(48, 123, 5).tolist()).decode()
                cv2.putText(canvas, letters, (x, y), a % 5, 0.3 + 4 * b / side, colour, 1 + a % 3)
        return np.asarray(canvas)

    def _paste(
        self, canvas: Pixels, pixels: Pixels, outline: Pixels | None, matrix: Floats
    ) -> None:
        """Pastes a portrait with the opacity `outline`. Without one, it fills the canvas."""
        if outline is None:
            cv2.warpAffine(pixels, matrix[:2], canvas.shape[1::-1], canvas)
            return
        scale = abs(np.linalg.det(matrix)) ** 0.5
        middle = transform(matrix, np.full(2, _SIDE / 2))
        left, top = np.clip(middle - scale * _SIDE / 2, 0, len(canvas) - 1).astype(int)
        right, bottom = np.clip(middle + scale * _SIDE / 2, 1, len(canvas)).astype(int)
        matrix, size = shift(-left, -top) @ matrix, (right - left, bottom - top)
        opacity = cv2.warpAffine(outline, matrix[:2], size)
        while scale < 0.45:
            pixels = np.asarray(cv2.resize(pixels, None, None, 0.5, 0.5, cv2.INTER_AREA))
            matrix, scale = matrix @ resize(2), 2 * scale
        _blend(canvas[top:bottom, left:right], cv2.warpAffine(pixels, matrix[:2], size), opacity)

    def _photographed(self, canvas: Pixels, rng: Generator) -> Pixels:
        """Applies a camera's random focus, exposure, colour cast and noise."""
        if rng.random() < 0.45:
            soft = cv2.GaussianBlur(canvas, (5, 5), rng.uniform(0.6, 1.6))
            amount = -1 if rng.random() < 0.5 else rng.uniform(0.5, 2)
            canvas = np.asarray(cv2.addWeighted(canvas, 1 + amount, soft, -amount, 0))
        gain = np.exp(rng.normal(0, 0.2) if rng.random() < 0.85 else rng.uniform(-2.2, 0))
        levels = np.linspace(0, 1, 256)[:, None, None] ** np.exp(rng.normal(0, 0.3))
        haze = rng.uniform(0, 0.4) * (rng.random() < 0.15)
        curves = 255 * gain * np.exp(rng.normal(0, 0.1, 3)) * (haze + (1 - haze) * levels)
        canvas = np.asarray(cv2.LUT(canvas, curves.clip(0, 255).astype(np.uint8)))
        if rng.random() < 0.3:
            y, x = rng.integers(len(self._noise) - len(canvas), size=2)
            noise = self._noise[y : y + len(canvas), x : x + len(canvas)]
            spread = rng.uniform(1, 8) * gain**0.5
            canvas = np.asarray(cv2.addWeighted(canvas, 1, noise, spread, 0, dtype=cv2.CV_8U))
        return _rgb(grey(canvas)) if rng.random() < 0.3 else canvas


def _placing(scale: float, tilt: float, place: Floats, rng: Generator) -> Floats:
    """Returns the transform from portrait to scene, slightly stretched and randomly mirrored."""
    stretch = np.exp(rng.normal(0, 0.06))
    size = np.diag([scale * stretch * (-1) ** rng.integers(2), scale / stretch, 1])
    return np.asarray(shift(*place) @ rotation(tilt) @ size @ shift(-_SIDE / 2, -_SIDE / 2))


def _tight(rng: Generator) -> Pixels:
    """The opacity of a portrait that was cropped close to the face."""
    closeness = rng.random()
    margins = np.array([0, -25, 0, -25]) + closeness * np.array([22, 58, 22, 30])
    left, top, right, bottom = (MARGIN + margins + rng.normal(0, 3, 4)).astype(int)
    outline = np.zeros((_SIDE, _SIDE), np.uint8)
    outline[top:-bottom, left:-right] = 255
    return outline


def _blend(under: Pixels, over: MatLike, opacity: MatLike) -> None:
    weight = opacity * np.float32(1 / 255)
    under[:] = cv2.blendLinear(over, under, weight, 1 - weight)


def _rgb(plane: Pixels) -> Pixels:
    return np.asarray(cv2.cvtColor(plane, cv2.COLOR_GRAY2RGB))
