"""Array types and the few operations on them that every part needs."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.floating[Any]]
Ints = NDArray[np.integer[Any]]
Bools = NDArray[np.bool_]
Words = NDArray[np.str_]
Pixels = NDArray[np.uint8]
"""An image as (height, width, 3) RGB, or (height, width) grey."""


def lengths(vectors: Floats) -> Floats:
    """The Euclidean length of each vector along the last axis, which is kept with a size of one."""
    return np.asarray(np.sqrt(np.vecdot(vectors, vectors)))[..., None]


def unit(vectors: Floats) -> Floats:
    """Scale each vector along the last axis to length one. Zero vectors stay zero."""
    scaled: Floats = vectors / np.maximum(lengths(vectors), 1e-12)
    return scaled
