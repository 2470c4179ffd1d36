"""Occlusions, lights and non-faces, rendered once so that using one costs next to nothing."""

from dataclasses import dataclass

import cv2
import numpy as np
from numpy.random import Generator

from core.arrays import Floats, Pixels
from core.data.cache import Arrays
from core.images.geometry import shift
from core.images.sketch import Sketch
from core.training.augment.non_faces import NON_FACES, non_face
from core.training.augment.occlusions import DRAW, KINDS
from core.training.distillation.portraits import MARGIN, PORTRAIT, Portraits, turn_of

_STEP = 2
"""Lights are rendered on every second pixel."""
_Y, _X = np.mgrid[: PORTRAIT.height : _STEP, : PORTRAIT.width : _STEP].astype(np.float32) - MARGIN


@dataclass(frozen=True, eq=False)
class Overlays:
    """Images the size of `PORTRAIT`. Each row was made for a face turned by its `turns`."""

    turns: Floats
    """How far each row's face is turned (see `turn_of`), in rising order."""
    paint: Pixels
    """(rows, kinds, height, width, 3): each kind of occlusion, drawn on black."""
    transparency: Pixels
    """(rows, kinds, height, width): how much of the face shows through each occlusion."""
    lights: Pixels
    """(rows, height, width): how much of one lamp's light each place gives back."""

    def row_for(self, turn: float, rng: Generator) -> int:
        """Returns a random row among those made for a face with about this `turn`."""
        row = np.searchsorted(self.turns, turn) + rng.normal(0, 0.04 * len(self.turns))
        return int(min(abs(row), len(self.turns) - 1))


def render_overlays(portraits: Portraits, count: int, rng: Generator) -> Arrays:
    """Renders `count` rows of occlusions and lights, and returns the fields of `Overlays`."""
    faces = portraits.landmarks[rng.integers(len(portraits), size=count)] - MARGIN
    faces = faces[np.argsort(turn_of(faces))]
    black = np.zeros((PORTRAIT.height, PORTRAIT.width, 3), np.uint8)
    paint = np.empty((count, len(KINDS), *black.shape), np.uint8)
    transparency = np.empty(paint.shape[:-1], np.uint8)
    for row, kind in np.ndindex(count, len(KINDS)):
        sketch = Sketch()
        DRAW[KINDS[kind]](sketch, faces[row], rng)
        paint[row, kind] = sketch.onto(black, shift(-MARGIN, -MARGIN))
        transparency[row, kind] = sketch.onto(~black, shift(-MARGIN, -MARGIN), light=0)[..., 0]
    lights = np.stack([_lit(_relief(face, rng), rng) for face in faces])
    return {"turns": turn_of(faces), "paint": paint, "transparency": transparency, "lights": lights}


def render_non_faces(portraits: Portraits, count: int, rng: Generator) -> Arrays:
    """Pictures the size of `PORTRAIT` that a detector may take for a face."""
    pictures = [
        non_face(portraits.pixels[row], portraits.landmarks[row], str(rng.choice(NON_FACES)), rng)
        for row in rng.integers(len(portraits), size=count)
    ]
    return {"pixels": np.stack(pictures)}


def _relief(face: Floats, rng: Generator) -> Floats:
    """Returns the depth map, in pixels, of a synthetic head with these landmarks."""

    def bump(x: float, y: float, across: float, down: float) -> Floats:
        spread = np.square((_X - x) / across) + np.square((_Y - y) / down)
        return np.asarray(rng.uniform(0.7, 1.3) * np.exp(-spread / 2))

    eyes, nose, mouth = face[:2], face[2], face[3:].mean(axis=0)
    middle = 56 - 0.9 * float(turn_of(face))
    inside = 1 - ((_X - middle) / rng.uniform(43, 50)) ** 2 - ((_Y - 56) / rng.uniform(68, 80)) ** 2
    relief = rng.uniform(36, 48) * np.sqrt(inside.clip(0))
    bridge = (eyes.mean(axis=0) + nose) / 2
    relief += 10 * bump(nose[0], nose[1] - 1, 6, 5) + 7 * bump(bridge[0], bridge[1], 4, 9)
    relief += 4 * bump(mouth[0], mouth[1] - 1, 12, 5) + 6 * bump(mouth[0], mouth[1] + 19, 12, 6)
    for x, y in eyes:
        relief += 2 * bump(x, y - 11, 12, 4) - 5 * bump(x, y, 9, 6) + 2.5 * bump(x, y + 19, 9, 8)
    return np.asarray(relief, np.float32)


def _lit(relief: Floats, rng: Generator) -> Pixels:
    """Matt shading under a lamp at a random place, with the shadows that it casts."""
    azimuth, elevation = np.radians([rng.uniform(-85, 85), rng.uniform(-40, 65)])
    x, y = np.sin(azimuth) * np.cos(elevation), -np.sin(elevation)
    z = np.cos(azimuth) * np.cos(elevation)
    down, across = np.gradient(relief, _STEP)
    shading = ((z - x * across - y * down) / np.sqrt(1 + across**2 + down**2)).clip(0)
    blocked = np.zeros_like(relief)
    for reach in range(2, 60, 2):
        towards = shift(-x * reach / _STEP, -y * reach / _STEP)[:2]
        ahead = cv2.warpAffine(relief, towards, relief.shape[::-1])
        blocked = np.maximum(blocked, ahead - relief - z * reach)
    shading *= np.clip(1 - blocked / rng.uniform(0.5, 3), 0, 1)
    shading = cv2.GaussianBlur(shading.astype(np.float32), (0, 0), rng.uniform(0.5, 1.3))
    full = cv2.resize(shading, (PORTRAIT.width, PORTRAIT.height))
    return np.asarray(255 * full.clip(0, 1), np.uint8)
