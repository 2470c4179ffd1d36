"""What every embedder does, and how its outputs are named."""

from collections.abc import Mapping, Sequence
from typing import Protocol

from core.arrays import Floats, lengths
from core.images.view import View

EMBEDDING = "embedding"
"""The output that every embedder has."""

Features = Mapping[str, Floats]
"""Arrays by the name of a feature: `EMBEDDER/OUTPUT`, or `EMBEDDER` for its embedding."""


class Embedder(Protocol):
    def __call__(self, views: Sequence[View], /) -> Mapping[str, Floats]:
        """One (views, length) array for each of its outputs. Safe to call from several threads."""


def split_feature(feature: str) -> tuple[str, str]:
    """The embedder that gives a feature, and which of its outputs it is."""
    embedder, _, output = feature.partition("/")
    return embedder, output or EMBEDDING


def outputs_of_bands(bands: Floats) -> dict[str, Floats]:
    """An embedder's outputs from (n, rows, length) *bands*: each map row's part of the embedding.

    Keeping the bands apart lets a projection trust the rows that an occlusion leaves alone.
    """
    embedding = bands.sum(axis=1)
    length = lengths(embedding)
    return {EMBEDDING: embedding / length, "bands": bands.reshape(len(bands), -1) / length}
