"""Pictures that a detector may take for a face, to teach a model that they are unusable.

Each is drawn around five landmarks, with something dark where the eyes and the mouth would be.
"""

from collections.abc import Callable

import cv2
import numpy as np
from numpy.random import Generator

from core.arrays import Floats, Pixels
from core.images.align import FACE

_SHEET = FACE.widened(64)
"""Drawings are made in this frame, then laid on the given landmarks."""
_MIDDLE = _SHEET.landmarks.mean(axis=0)


def non_face(pixels: Pixels, landmarks: Floats, kind: str, rng: Generator) -> Pixels:
    """A picture of one of `NON_FACES`, the size of `pixels`, in place of the face at `landmarks`.

    Only the shuffled tiles are made of the RGB photo itself.
    """
    if kind == "tiles":
        return _shuffled(pixels, landmarks, rng)
    sheet = _texture(rng)
    _DRAW[kind](sheet, rng)
    sheet *= 1 + 0.2 * rng.random() ** 2 * _noise(rng, rng.uniform(1, 6))[..., None]
    sheet *= 1 + rng.uniform(0, 0.3) * _noise(rng, 60)[..., None]
    soft = cv2.GaussianBlur(sheet, (0, 0), rng.uniform(0.5, 2.5)).clip(0, 255).astype(np.uint8)
    laid = cv2.warpAffine(
        soft,
        _SHEET.from_photo(landmarks)[:2],
        pixels.shape[1::-1],
        flags=cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP,
        borderMode=cv2.BORDER_REFLECT,
    )
    return np.asarray(laid)


def _shuffled(pixels: Pixels, landmarks: Floats, rng: Generator) -> Pixels:
    """Shuffles square tiles whose side is 0.5 to 1.25 times the distance between the eyes.

    The tiles around the face are shuffled among themselves, so that parts of it stay near.
    """
    eyes_apart = float(np.linalg.norm(landmarks[1] - landmarks[0]))
    side = max(2, round(eyes_apart * rng.uniform(0.5, 1.25)))
    left, top = rng.integers(side, size=2)
    places = [
        (y, x)
        for y in range(top, pixels.shape[0] - side + 1, side)
        for x in range(left, pixels.shape[1] - side + 1, side)
    ]
    middle, reach = landmarks.mean(axis=0)[::-1] - side / 2, eyes_apart * rng.uniform(1.5, 3)
    places = [place for place in places if np.abs(place - middle).max() < reach]
    order = [places[index] for index in rng.permutation(len(places))]
    shuffled = pixels.copy()
    for (y, x), (from_y, from_x) in zip(order, order[1:] + order[:1], strict=True):
        shuffled[y : y + side, x : x + side] = pixels[from_y:, from_x:][:side, :side]
    return shuffled


def _flower(sheet: Floats, rng: Generator) -> None:
    """Draws rings of veined petals around a seed head, sometimes with a pansy's dark blotches."""
    colour, count = _colour(rng), int(rng.integers(5, 22))
    for length in np.linspace(rng.uniform(55, 85), 35, rng.integers(1, 4)):
        for angle in np.arange(count) * 360 / count + rng.uniform(0, 360) + rng.normal(0, 4, count):
            along = np.array([np.cos(np.radians(angle)), np.sin(np.radians(angle))]) * length
            shade, axes = colour * rng.uniform(0.75, 1.1), (length / 2, length * 2 / count)
            _ellipse(sheet, _MIDDLE + along / 2, axes, angle, shade)
            _ellipse(sheet, _MIDDLE + along / 2, (length / 2.5, 0.6), angle, shade * 0.7)
    if rng.random() < 0.5:
        _spots(sheet, rng)
    radius, heart = rng.uniform(6, 30), _colour(rng) * rng.uniform(0.3, 1)
    _ellipse(sheet, _MIDDLE, (radius, radius), 0, heart)
    for seed in rng.normal(_MIDDLE, radius / 2.2, (int(radius * 3), 2)):
        _ellipse(sheet, seed, (1.2, 1.2), 0, heart * rng.uniform(0.3, 1.5))


def _pumpkin(sheet: Floats, rng: Generator) -> None:
    """Draws a ribbed pumpkin, carved with eyes, a nose and a jagged mouth that are dark or lit."""
    skin = np.array([235, 125, 30]) + rng.normal(0, 20, 3) if rng.random() < 0.8 else _colour(rng)
    wide, tall = rng.uniform(48, 72, 2)
    _ellipse(sheet, _MIDDLE - [0, tall], (6, 14), rng.normal(0, 15), np.array([70, 70, 30]))
    for share in np.linspace(1, 0.15, rng.integers(3, 7)):
        _ellipse(sheet, _MIDDLE, (wide * share, tall), 0, skin * 0.6)
        _ellipse(sheet, _MIDDLE, (wide * share - 2, tall - 1), 0, skin * (1.1 - 0.3 * share))
    hole = np.array([255, 225, 110]) if rng.random() < 0.3 else rng.uniform(0, 50, 3)
    points = _MIDDLE + (_SHEET.landmarks - _MIDDLE) * [rng.uniform(1, 1.4), 1]
    eye, round_eyes = rng.uniform(7, 14), rng.random() < 0.3
    for point, size in zip(points, (eye, eye, rng.uniform(3, 8)), strict=False):
        if round_eyes:
            _ellipse(sheet, point, (size, 0.8 * size), 0, hole)
        else:
            _polygon(sheet, point + size * np.array([[-1, 0.6], [1, 0.6], [0, -0.9]]), hole)
    across = np.linspace(-1, 1, rng.choice([7, 9, 11]))
    teeth = rng.uniform(0, 6) * (np.arange(len(across)) % 2)
    lip = np.column_stack([across * rng.uniform(20, 38), teeth - rng.uniform(0, 12) * across**2])
    opening = np.outer(1 - across**2, [0, rng.uniform(7, 16)])
    _polygon(sheet, points[3:].mean(axis=0) + np.vstack([lip, (lip + opening)[::-1]]), hole)


def _knots(sheet: Floats, rng: Generator) -> None:
    """Often adds to the texture a round patch, and dark marks like the knots in wood."""
    if rng.random() < 0.6:
        _ellipse(sheet, _MIDDLE, tuple(rng.uniform(42, 66, 2)), 0, _colour(rng))
    if rng.random() < 0.8:
        _spots(sheet, rng)


def _spots(sheet: Floats, rng: Generator) -> None:
    dark, size = rng.uniform(0, 80, 3), rng.uniform(4, 12)
    mouth = _SHEET.landmarks[3:].mean(axis=0)
    for point, stretch in ((_SHEET.landmarks[0], 1), (_SHEET.landmarks[1], 1), (mouth, 2)):
        axes = size * stretch * rng.uniform(0.8, 1.4), size * rng.uniform(0.5, 1)
        _ellipse(sheet, rng.normal(point, 2), axes, rng.normal(0, 15), dark)


def _texture(rng: Generator) -> Floats:
    """Two colours mixed in clouds, like foliage or stone, or in bands, like wood."""
    mix = _noise(rng, rng.uniform(4, 40)) + rng.uniform(0, 0.4) * _noise(rng, 3)
    if rng.random() < 0.3:
        mix = np.sin(np.arange(_SHEET.width) * rng.uniform(0.1, 0.6) + 2 * mix)
    first, second = _colour(rng), _colour(rng) * rng.uniform(0.1, 0.8)
    return np.asarray(first + (second - first) * (0.5 + 0.5 * np.tanh(mix))[..., None], np.float32)


def _noise(rng: Generator, grain: float) -> Floats:
    """Smooth noise of about unit strength, whose blobs are `grain` pixels across."""
    coarse = rng.standard_normal((2 + int(_SHEET.width / grain),) * 2, np.float32)
    return np.asarray(cv2.resize(coarse, (_SHEET.width,) * 2, interpolation=cv2.INTER_CUBIC))


def _colour(rng: Generator) -> Floats:
    """Returns a random colour, usually a warm one, since detectors respond to skin tones."""
    channels = rng.uniform(40, 255, 3)
    return np.sort(channels)[::-1] if rng.random() < 0.6 else channels


def _ellipse(
    sheet: Floats, centre: Floats, axes: tuple[float, ...], angle: float, colour: Floats
) -> None:
    cv2.ellipse(sheet, (centre.tolist(), (2 * axes[0], 2 * axes[1]), angle), colour.tolist(), -1)


def _polygon(sheet: Floats, points: Floats, colour: Floats) -> None:
    cv2.fillPoly(sheet, [points.round().astype(np.int32)], colour.tolist())


_DRAW: dict[str, Callable[[Floats, Generator], None]] = {
    "flower": _flower,
    "pumpkin": _pumpkin,
    "texture": _knots,
}
NON_FACES = ("tiles", *_DRAW)
