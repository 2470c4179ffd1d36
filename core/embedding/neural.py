"""Features from SFace's output, which is (n, 7, 128): what each row of its last map adds."""

from collections.abc import Callable

import numpy as np

from core.arrays import Floats, unit


def embedding(bands: Floats) -> Floats:
    return unit(bands.sum(axis=1))


def side_by_side(bands: Floats) -> Floats:
    """Keeping the bands apart lets a projection trust the rows that a cover leaves alone."""
    lengths = np.linalg.norm(bands.sum(axis=1), axis=1, keepdims=True)
    return np.asarray(bands.reshape(len(bands), -1) / lengths)


NEURAL: dict[str, Callable[[Floats], Floats]] = {"embedding": embedding, "bands": side_by_side}
