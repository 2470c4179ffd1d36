"""Vectors that describe a face, by the names that model files and commands use."""

from collections.abc import Callable, Sequence

import numpy as np

from core.arrays import Floats
from core.embedding.neural import NEURAL
from core.embedding.sface import SFace
from core.errors import DataError
from core.images.view import View
from core.networks.runtime import Runtime

Extractor = Callable[[Sequence[View]], list[Floats]]
"""Gives one (views, length) array for each of its features."""


def open_features(names: Sequence[str], runtime: Runtime) -> Extractor:
    """The network is opened only if a feature needs it, and runs once for all that do."""
    crafted = {name: _hand_crafted(name) for name in names if name not in NEURAL}
    network = SFace.open(runtime) if NEURAL.keys() & set(names) else None

    def extract(views: Sequence[View]) -> list[Floats]:
        found = {name: np.array([of(view) for view in views]) for name, of in crafted.items()}
        if network:
            bands = network.bands([view.crop() for view in views])
            found |= {name: of(bands) for name, of in NEURAL.items() if name in names}
        return [found[name] for name in names]

    return extract


def _hand_crafted(name: str) -> Callable[[View], Floats]:
    from core.embedding.handcrafted import HAND_CRAFTED

    if name not in HAND_CRAFTED:
        known = ", ".join([*NEURAL, *HAND_CRAFTED])
        raise DataError(f"There is no feature named {name!r}. Choose from: {known}.")
    return HAND_CRAFTED[name]
