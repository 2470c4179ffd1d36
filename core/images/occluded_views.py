"""A clear face with a plain mask or sunglasses painted on, to match probes that wear them."""

from functools import cache

import numpy as np

from core.images.align import FACE
from core.images.decode import Photo
from core.images.sketch import Layer, Sketch, curve
from core.images.view import View

_FRAME = FACE.widened(24)

# Templates are made with these, so they are part of the model file's format. Each is the left
# half of a symmetric shape in `FACE`, with its colour.
_SHAPES = {
    "mask": (
        [(56, 58), (40, 63), (13, 66), (13, 66), (16, 98), (34, 118), (56, 125)],
        (150, 160, 170),
    ),
    "sunglasses": (
        [(56, 45), (52, 42), (18, 40), (19, 60), (34, 67), (50, 63), (54, 50), (56, 50)],
        (20, 20, 22),
    ),
}
OCCLUDED_VIEWS = tuple(_SHAPES)


def occluded_view(view: View, kind: str) -> View:
    painted = _layer(kind).onto(view.crop(_FRAME))
    return View(Photo.from_pixels(painted), _FRAME.landmarks)


@cache
def _layer(kind: str) -> Layer:
    left, colour = _SHAPES[kind]
    sketch = Sketch()
    sketch.fill(curve([*left, *((112 - x, y) for x, y in left[::-1])]), np.array(colour, float))
    return sketch.layer(_FRAME.width, _FRAME.height, FACE.from_photo(_FRAME.landmarks))
