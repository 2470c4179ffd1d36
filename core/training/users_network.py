"""Prepares training on a user's network, after checking that it separates faces as configured."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np

from core.arrays import unit
from core.data.reader import Reader, labelled_face
from core.data.samples import CLEAR, Sample, by_person
from core.detection.detector import Detector
from core.detection.registry import DETECTORS
from core.embedding.embedder import EMBEDDING
from core.embedding.onnx_network import Convention, OnnxNetwork
from core.errors import DataError
from core.images.decode import Photo
from core.images.view import View
from core.networks.runtime import Runtime
from core.training.augment.cameras import retaken
from core.training.recipe import Recipe, Term

LONGEST_TEMPLATE = 512
"""A longer embedding is projected down to this many numbers."""
PEOPLE = 24
GOOD = 4.0
"""The `_separation` that a face network reaches with correct input, even on press photos."""
LEAST = 1.8
"""A `_separation` that raw pixels, or a network made for another task, do not reach."""
_SCALINGS = ((127.5, 127.5), (0.0, 255.0), (0.0, 1.0), (127.5, 1.0))


def with_network(
    recipe: Recipe,
    path: Path,
    convention: Convention,
    samples: Sequence[Sample],
    runtime: Runtime,
    reader: Reader,
) -> Recipe:
    """Returns the recipe for that network. Raises `DataError` if it or `convention` is wrong."""
    part = convention.part(path)
    network = OnnxNetwork.open(runtime, part)
    detector = DETECTORS.open(DETECTORS.part(recipe.detector), runtime)
    views = _two_views_each(samples, detector, reader)
    _check(network, views, path)
    return replace(
        recipe,
        network=part,
        terms=(Term("onnx"),),
        kernel_weights=None,
        dimension=min(network(views[:1])[EMBEDDING].shape[1], LONGEST_TEMPLATE),
        # With few people, strong shrinkage keeps the projection close to the network's own output.
        shrinkage=max(1, 3000 / len(by_person(samples))),
    )


def _check(network: OnnxNetwork, views: Sequence[View], path: Path) -> None:
    convention = network.convention
    given = _separation(network, views)
    if given < GOOD:
        others = [
            replace(convention, colour_order=order, mean=mean, std=std)
            for mean, std in _SCALINGS
            for order in ("rgb", "bgr")
        ]
        found = {other: _separation(replace(network, convention=other), views) for other in others}
        best = max(found, key=found.__getitem__)
        if found[best] > max(1.4 * given, LEAST):
            raise DataError(
                f"{path.name} is evidently being given its input in the wrong form: it separates "
                f"people by {given:.1f} standard deviations, and by {found[best]:.1f} with "
                f"--colour-order {best.colour_order} --input-mean {best.mean:g} "
                f"--input-std {best.std:g}. Check the network's documentation, and give those."
            )
        if given < LEAST:
            raise DataError(
                f"{path.name} is no face embedding network, or needs an unusual input: under no "
                f"usual colour order or scaling does it tell these people apart (by {given:.1f} "
                f"standard deviations, where a face network reaches {GOOD:g})."
            )


def _two_views_each(samples: Sequence[Sample], detector: Detector, reader: Reader) -> list[View]:
    """Returns two views per person: two photos, or else one and its altered mirror image."""
    people = by_person(sample for sample in samples if sample.condition == CLEAR).values()
    chosen = [s for own in sorted(people, key=lambda own: len(own) < 2)[:PEOPLE] for s in own[:2]]
    by_name: dict[str, list[View]] = {}
    found = reader.each(chosen, "Trying the network", lambda _, data: labelled_face(detector, data))
    for sample, (photo, face) in found:
        by_name.setdefault(sample.person, []).append(View(photo, face.landmarks))
    if len(by_name) < 2:
        raise DataError("Too few faces were found in the photos to try the network on.")
    rng, views = np.random.default_rng(0), []
    for first, *others in by_name.values():
        pixels, landmarks = retaken(first.photo, first.landmarks, rng)
        views += [first, *(others or [View(Photo.from_pixels(pixels), landmarks, mirrored=True)])]
    return views


def _separation(network: OnnxNetwork, views: Sequence[View]) -> float:
    """How far genuine pairs lie above impostor pairs, in standard deviations of the latter."""
    vectors = network(views)[EMBEDDING].astype(float)
    vectors = unit(vectors - vectors.mean(axis=0))
    table = vectors[0::2] @ vectors[1::2].T
    impostors = table[~np.eye(len(table), dtype=bool)]
    return float((np.median(table.diagonal()) - impostors.mean()) / max(impostors.std(), 1e-3))
