"""Masks, scarves, sunglasses and hats drawn on photos, to make occlusion pairs for training.

Shape, place, colour and texture all vary widely, so that what is learned is that a part of the
face is hidden and not how it was drawn. Shapes are given in the coordinates of `align.FACE`.
"""

from collections.abc import Callable, Sequence

import cv2
import numpy as np
from numpy.random import Generator

from core.arrays import Floats, Pixels
from core.images.align import FACE
from core.images.geometry import rotation, shift, transform
from core.images.sketch import GRID, Sketch, curve

_Y, _X = GRID


def draw_occlusion(pixels: Pixels, landmarks: Floats, kind: str, rng: Generator) -> Pixels:
    """A copy of an RGB image in which the face at `landmarks` wears a random one of `kind`."""
    to_face = FACE.from_photo(landmarks)
    sketch = Sketch()
    DRAW[kind](sketch, transform(to_face, landmarks), rng)
    askew = shift(56, 66) @ rotation(rng.normal(0, 2)) @ shift(-56, -66)
    skin = cv2.warpAffine(pixels, to_face[:2], (FACE.width, FACE.height))[40:100, 30:82]
    light = float(np.clip(np.percentile(skin, 90) / 190, 0.3, 1.0)) * rng.uniform(0.85, 1.05)
    return sketch.onto(pixels, askew @ to_face, light)


def _mask(sketch: Sketch, face: Floats, rng: Generator) -> None:
    left, right = _cheeks(face, rng.uniform(38, 47))
    middle = 0.5 * face[2, 0] + 0.25 * (face[0, 0] + face[1, 0])
    # Most masks sit on the bridge of the nose, and some are worn under it.
    top = rng.uniform(53, 66) if rng.random() < 0.85 else rng.uniform(66, 80)
    side = max(top, 60) + rng.uniform(0, 12)
    chin, jaw = rng.uniform(114, 130), rng.uniform(0, 16)
    peak = rng.uniform(8, 22)
    outline = [
        *[(left, side)] * 2,
        (middle - peak, (top + side) / 2),
        (middle, top - 2),
        (middle + peak, (top + side) / 2),
        *[(right, side)] * 2,
        (right - jaw / 2, 98),
        (right - 14 - jaw, chin - 4),
        (middle, chin + 3),
        (left + 14 + jaw, chin - 4),
        (left + jaw / 2, 98),
    ]
    usual = [(235, 235, 238), (150, 195, 225), (120, 175, 215), (28, 28, 32), (160, 215, 200)]
    colour = _colour(rng, usual, 0.7)
    strap = colour if rng.random() < 0.5 else np.full(3, 225.0)
    for edge, out in ((left, -1), (right, 1)):
        sketch.stroke([(edge, side), (edge + 9 * out, side - 12)], strap, rng.uniform(0.7, 2.5))
        sketch.stroke([(edge - out * jaw / 2, 98), (edge + 7 * out, 82)], strap, 1)
    shape = curve(np.array(outline) + rng.normal(0, 1, (len(outline), 2)))
    sketch.fill(shape + np.array([0, -1.0]), np.zeros(3), rng.uniform(0, 0.4))
    cloth = _cloth(colour, middle, rng)
    sketch.fill(shape, cloth)
    if rng.random() < 0.4:  # a hem
        sketch.stroke(shape, _colour(rng, [colour * 0.8, (240, 240, 240)], 0.9), 1.5, closed=True)
    if rng.random() < 0.25:  # the seam of a folding respirator
        sketch.stroke([(middle, top + 1), (face[2, 0], 85), (middle, chin)], cloth * 0.7, 1)
    if rng.random() < 0.2:  # a valve or a logo
        place = rng.uniform(30, 82), rng.uniform(84, 102)
        spot = _lens(place, rng.uniform(4, 9), rng.uniform(4, 9), 2.5)
        sketch.fill(spot, _colour(rng, [colour * 0.6], 0.5))


def _scarf(sketch: Sketch, face: Floats, rng: Generator) -> None:
    left, right = _cheeks(face, rng.uniform(48, 62))
    top = rng.uniform(60, 84)
    edge = [
        (x, top + rng.normal(0, 3) + rng.uniform(0, 0.12) * abs(x - 56))
        for x in np.linspace(left, right, 7)
    ]
    outline = curve([edge[0], *edge, edge[-1], (right + 6, 150), (left - 6, 150)])
    sketch.fill(outline, _cloth(_colour(rng, [(40, 40, 45), (120, 110, 100)], 0.3), 56, rng))


def _sunglasses(sketch: Sketch, face: Floats, rng: Generator) -> None:
    half_width, half_height = rng.uniform(13, 18.5), rng.uniform(8, 15)
    squareness, droop = rng.uniform(2, 5), rng.uniform(0, 0.35)
    y = rng.uniform(-1, 1.5) + 0.2 * half_height
    frame = _colour(
        rng, [(15, 15, 15), (25, 20, 18), (70, 40, 20), (190, 170, 120), (185,) * 3], 0.85
    )
    rim = rng.choice([0.7, 1.2, 2, 3, 4])
    tint = _colour(rng, [(8, 8, 10), (20, 20, 22), (45, 28, 18), (22, 35, 30)], 0.8)
    glass = _glass(tint, rng)
    opacity = np.clip(rng.uniform(0.8, 1.2) - rng.uniform(0, 0.008) * (_Y - 42), 0.55, 1)
    left, right = _cheeks(face, rng.uniform(40, 46))
    bridge = face[:2, 1].mean() + y - rng.uniform(0.2, 0.7) * half_height
    sketch.stroke([(left, bridge), (face[0, 0], bridge - 1)], frame, max(rim, 1.2))
    sketch.stroke([(face[0, 0], bridge - 1), (face[1, 0], bridge - 1)], frame, max(rim, 1.2))
    sketch.stroke([(face[1, 0], bridge - 1), (right, bridge)], frame, max(rim, 1.2))
    forward = 0.2 * (face[2, 0] - face[:2, 0].mean())  # lenses stand off a turned face
    spread = max(half_width - 15.5, 0) + rng.uniform(0, 2)
    lenses = [
        _lens(
            (eye[0] + forward + out * spread, eye[1] + y),
            half_width,
            half_height,
            squareness,
            out * droop,
        )
        for eye, out in ((face[0], -1), (face[1], 1))
    ]
    if rng.random() < 0.12:  # a one-piece visor
        lenses = [_lens((56 + forward, 52 + y), 2.3 * half_width, half_height, squareness + 1)]
    for lens in lenses:
        sketch.fill(lens + np.array([0, 2.0]), np.zeros(3), rng.uniform(0.1, 0.3))
        sketch.fill(lens, glass, opacity)
        sketch.stroke(lens, frame, rim, closed=True)


def _hat(sketch: Sketch, face: Floats, rng: Generator) -> None:
    left, right = _cheeks(face, rng.uniform(46, 54))
    brim, reach, bend = rng.uniform(24, 43), rng.uniform(0, 22), rng.uniform(-4, 12)
    edge = [(left - reach, brim + bend), (56, brim - bend / 2), (right + reach, brim + bend)]
    crown = [(right, brim - 14), (right - 6, -28), (left + 6, -28), (left, brim - 14)]
    outline = curve([edge[0], *edge, edge[-1], *crown])
    for depth in (3, 7, 12):  # the brim's shadow
        sketch.fill(outline + np.array([0, depth]), np.zeros(3), rng.uniform(0, 0.22))
    sketch.fill(
        outline, _cloth(_colour(rng, [(25, 25, 30), (30, 40, 80), (200, 190, 160)], 0.5), 56, rng)
    )


DRAW: dict[str, Callable[[Sketch, Floats, Generator], None]] = {
    "mask": _mask,
    "sunglasses": _sunglasses,
    "scarf": _scarf,
    "hat": _hat,
}
KINDS = tuple(DRAW)


def _cheeks(face: Floats, half_width: float) -> tuple[float, float]:
    """Returns the x of the face's edges. The head's centre moves opposite to the nose's turn."""
    centre = 56 - 0.9 * (face[2, 0] - face[:2, 0].mean())
    return centre - half_width, centre + half_width


def _lens(
    centre: tuple[float, float],
    half_width: float,
    half_height: float,
    squareness: float,
    droop: float = 0,
) -> Floats:
    """A superellipse whose lower edge sags to one side."""
    angles = np.linspace(0, 2 * np.pi, 48, endpoint=False)
    x, y = (np.sign(v) * np.abs(v) ** (2 / squareness) for v in (np.cos(angles), np.sin(angles)))
    y = np.where(y > 0, y * (1 + droop * x), y)
    return np.column_stack([centre[0] + half_width * x, centre[1] + half_height * y])


def _colour(rng: Generator, usual: Sequence[Sequence[float] | Floats], share: float) -> Floats:
    """Returns a colour near one of the `usual` with probability `share`, or else any colour."""
    if rng.random() < share:
        return np.clip(np.add(usual[int(rng.integers(len(usual)))], rng.normal(0, 6, 3)), 0, 255)
    return rng.uniform(0, 255, 3)


def _blotches(rng: Generator, rows: int, columns: int) -> Floats:
    """Smooth noise of about unit spread, with this many bumps down and across."""
    coarse = rng.standard_normal((rows, columns), np.float32)
    return np.asarray(cv2.resize(coarse, _X.shape[::-1], interpolation=cv2.INTER_CUBIC), np.float32)


def _cloth(colour: Floats, middle: float, rng: Generator) -> Floats:
    """Fabric, plain or printed, with pleats and creases, shaded as if wrapped round a face."""
    cloth = np.broadcast_to(colour.astype(np.float32), (*_X.shape, 3))
    if rng.random() < 0.35:
        angle, step = rng.uniform(0, np.pi), rng.uniform(0.3, 1.4)
        along = np.sin(step * (_X * np.cos(angle) + _Y * np.sin(angle)))
        across = np.sin(step * (_Y * np.cos(angle) - _X * np.sin(angle)))
        prints = (
            along,
            along * across,
            along + across - 1,
            _blotches(rng, *[int(rng.integers(10, 50))] * 2),
        )
        inked = prints[rng.integers(len(prints))] > 0.2
        cloth = np.where(inked[..., None], rng.uniform(0, 255, 3).astype(np.float32), cloth)
    sideways = (_X - np.float32(middle)) / 45
    shade = 1 - rng.uniform(0.05, 0.4) * sideways**2 + rng.normal(0, 0.12) * sideways
    shade -= rng.uniform(0, 0.3) * np.clip((_Y - 85) / 35, 0, 1)
    shade += rng.uniform(0.01, 0.07) * _blotches(
        rng, int(rng.integers(8, 36)), int(rng.integers(5, 12))
    )
    if rng.random() < 0.55:
        folds = (_Y + rng.uniform(-6, 8) * sideways**2) / rng.uniform(7, 14) + rng.random()
        shade += rng.uniform(0.08, 0.28) * (folds % 1 - 0.5)
    return np.asarray(
        cloth * shade[..., None] + rng.uniform(0, 5) * _blotches(rng, 120, 120)[..., None],
        np.float32,
    )


def _glass(tint: Floats, rng: Generator) -> Floats:
    """A tinted surface with reflections of the surroundings and a few glints."""
    reflection = np.maximum(_blotches(rng, *rng.integers(10, 30, 2)), 0) * rng.exponential(14)
    glints = np.maximum(_blotches(rng, 45, 35) - 1.9, 0) * rng.uniform(0, 350)
    return np.asarray(
        tint + (reflection + glints)[..., None] * rng.uniform(0.8, 1.1, 3), np.float32
    )
