"""The first half of training: fits the classifier of conditions, and occluded faces' realigners."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np

from core.data.captured import Captured, Variation, read_captured
from core.data.reader import Reader, labelled_face
from core.data.samples import CLEAR, Sample
from core.detection.realign import VISIBLE_ROWS, Example, Realigner
from core.images.align import align
from core.images.occluded_views import OCCLUDED_VIEWS
from core.methods.kda import Projection
from core.model.model import Acquisition, Views
from core.pipeline.capture import Capturer
from core.scoring.conditions import FIRST_OCCLUSION, POOR, UNUSABLE, Conditions
from core.training.coordinates import in_feature_spaces, over_features
from core.training.fit import fit_logits, occlusion_pairs
from core.training.recipe import Recipe, Term
from core.training.training_views import REPORTED_AS, SURROUNDINGS, Augmenter

FEWEST_PAIRS = 10
"""The fewest pairs of an occluded and a clear photo from which a kind of occlusion is learned."""
MOST_PHOTOS = 1250
"""The most clear photos that the conditions and the realigners each learn from."""

NO_CONDITIONS = Conditions((), (), Projection((), np.full(FIRST_OCCLUSION, 20, np.float32), ()))
"""A classifier of conditions that labels every face as clear."""


def fit_conditions(
    reader: Reader, capture: Capturer, samples: Sequence[Sample], views: Variation, recipe: Recipe
) -> Conditions:
    """Fits the classifier of conditions to faces as the detector aligns them, uncorrected."""
    features = tuple(dict.fromkeys(recipe.condition_features or recipe.features))
    labelled = [sample for sample in samples if sample.condition != CLEAR]
    # Our own network's logits need only be put on a scale, which takes few photos.
    clear = _some_clear(samples)[: MOST_PHOTOS // 3 if recipe.condition_features else None]
    if labelled:  # a user's own kinds are told from the features that recognise a face
        features = tuple(dict.fromkeys(features + recipe.features))
        clear = [sample for sample in samples if sample.condition == CLEAR]
    photos = first_views(reader, capture, shuffled(labelled + clear), views, features)
    spaces, data = in_feature_spaces(photos, [Term(name) for name in features], recipe)

    own = np.setdiff1d(data.labels, [CLEAR, POOR, UNUSABLE, *OCCLUDED_VIEWS, *REPORTED_AS]).tolist()
    kinds = *OCCLUDED_VIEWS, *(k for k in own if len(occlusion_pairs(data, k)[0]) >= FEWEST_PAIRS)
    labels = np.array([REPORTED_AS.get(label, label) for label in data.labels.tolist()])
    truths = [np.isin(labels, [POOR, UNUSABLE]), labels == UNUSABLE, *(labels == k for k in kinds)]
    return Conditions(kinds, features, over_features(fit_logits(data, truths), spaces))


def first_views(
    reader: Reader,
    capture: Capturer,
    samples: Sequence[Sample],
    views: Variation,
    features: tuple[str, ...],
) -> Iterator[Captured]:
    """Yields only `features` of each view, with no realignment, conditions or extra views."""
    bare: Acquisition = replace(
        capture.acquisition,
        features=features,
        conditions=NO_CONDITIONS,
        realigners={},
        views=Views(),
    )
    capture, doing = replace(capture, acquisition=bare), "Learning to tell occlusions"
    return read_captured(reader, capture, samples, views, doing, as_references=False)


def fit_realigners(
    reader: Reader, augmenter: Augmenter, samples: Sequence[Sample]
) -> dict[str, Realigner]:
    rng = np.random.default_rng(0)
    faces = reader.each(
        _some_clear(samples),
        "Learning to align occluded faces",
        lambda _, data: labelled_face(augmenter.detector, data),
    )
    examples: dict[str, list[Example]] = {kind: [] for kind in VISIBLE_ROWS}
    for _, (photo, face) in faces:
        head = align(photo, face.landmarks, SURROUNDINGS)
        for kind, own in examples.items():
            seen, true = augmenter.occluded(head, kind, rng)
            own += [(seen.photo, seen.landmarks, true)] if seen else []
    return {kind: Realigner.fit(kind, own, rng) for kind, own in examples.items() if own}


def shuffled(samples: Sequence[Sample]) -> list[Sample]:
    """Returns the samples in a fixed random order, so that any prefix is a fair sample."""
    return [samples[i] for i in np.random.default_rng(0).permutation(len(samples))]


def _some_clear(samples: Sequence[Sample]) -> list[Sample]:
    return shuffled([sample for sample in samples if sample.condition == CLEAR])[:MOST_PHOTOS]
