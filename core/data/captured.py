"""Labelled photos as a model captures them: the input of training, calibration and evaluation."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np

from core.arrays import Words
from core.columns import Columns
from core.data.cache import Arrays
from core.data.reader import Reader, labelled_face
from core.data.samples import Sample
from core.detection.detector import Detector
from core.errors import DataError
from core.images.view import View
from core.model.model import Model
from core.pipeline.capture import Capturer, Captures, make_templates
from core.pipeline.engine import Engine
from core.scoring.template import Templates

_BESIDE_FEATURES = ("taken", "conditions", "looks", "landmarks")

LabelledViews = Iterable[tuple[str, View]]
"""Views of one photo, each with the condition that it is truly in."""


@dataclass(frozen=True)
class Variation:
    """Which views are made of each photo."""

    recipe: Callable[[Sample], str]
    """Names, for the cache, all that the views depend on beside the photo and the model."""
    views: Callable[[Sample, bytes], LabelledViews]
    """Gives none where no face is found."""


@dataclass(frozen=True, eq=False)
class Captured(Columns):
    """One row for each view."""

    captures: Captures
    paths: Words
    people: Words
    labels: Words

    @classmethod
    def joined(cls, parts: Iterable[Self]) -> Self:
        if not (listed := list(parts)):
            raise DataError("No face was found in any of the photos.")
        return super().joined(listed)


def read_captured(
    reader: Reader,
    capture: Capturer,
    samples: Sequence[Sample],
    variation: Variation,
    description: str,
    *,
    as_references: bool = True,
) -> Iterator[Captured]:
    """The captures of each photo in which a face is found."""
    model, names = capture.acquisition.digest(), capture.acquisition.features

    def compute(sample: Sample, data: bytes) -> Arrays:
        if not (labelled := list(variation.views(sample, data))):
            return {}
        captures = capture([view for _, view in labelled], as_references=as_references)
        return as_arrays(captures, names) | {"labels": np.array([label for label, _ in labelled])}

    def recipe(sample: Sample) -> str:
        return f"{model} {as_references} {variation.recipe(sample)}"

    for sample, arrays in reader.cached(samples, description, recipe, compute):
        labels = arrays["labels"]
        path, person = (np.full(len(labels), text) for text in (str(sample.path), sample.person))
        yield Captured(captures_from(arrays, names), path, person, labels)


def as_arrays(captures: Captures, feature_names: Sequence[str]) -> Arrays:
    """Captures in the form that the cache stores. `captures_from` reads them back."""
    arrays = {name: getattr(captures, name) for name in _BESIDE_FEATURES}
    for index, name in enumerate(feature_names):
        arrays[f"feature {index}"] = captures.features[name].astype(np.float16)
    return arrays


def captures_from(arrays: Arrays, feature_names: Sequence[str]) -> Captures:
    features = {n: arrays[f"feature {i}"].astype(np.float32) for i, n in enumerate(feature_names)}
    return Captures(features, **{name: arrays[name] for name in _BESIDE_FEATURES})


def as_it_is(detector: Detector) -> Variation:
    """The labelled face of each photo, in the condition that the sample gives."""

    def views(sample: Sample, data: bytes) -> LabelledViews:
        found = labelled_face(detector, data)
        return [(sample.condition, View(found[0], found[1].landmarks))] if found else []

    return Variation(lambda sample: f"as it is: {sample.condition}", views)


@dataclass(frozen=True, eq=False)
class LabelledTemplates(Columns):
    """Faces as the service would describe and enrol them."""

    probes: Templates
    references: Templates
    people: Words
    paths: Words

    @classmethod
    def of(cls, captured: Captured, model: Model) -> "LabelledTemplates":
        views = model.acquisition.views
        templates = make_templates(captured.captures, views, model.project, model.scorer)
        return cls(*templates, captured.people, captured.paths)


def read_templates(
    reader: Reader,
    engine: Engine,
    samples: Sequence[Sample],
    description: str = "Describing photos",
) -> LabelledTemplates:
    """Each photo's templates. Photos with no face are left out; the reader lists them."""
    parts = read_captured(reader, engine.capture, samples, as_it_is(engine.detector), description)
    return LabelledTemplates.of(Captured.joined(parts), engine.model)
