"""An ablation study: the same probes are scored with one more part of the model each time."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from core.arrays import Floats
from core.embedding.embedder import EMBEDDING, split_feature
from core.errors import DataError
from core.evaluation.attempts import Attempts
from core.evaluation.decisions import identify, shortlists
from core.evaluation.face_sets import FaceSet, Vectors
from core.model.model import Model
from core.pipeline.capture import Captures, make_templates
from core.scoring.scorer import Scorer

COMPLETE = "+ normalisation (kedface)"


def cosine_stages(model: Model, simpler: Model | None) -> dict[str, Vectors]:
    """Returns the stages scored by plain cosine. `simpler` is a model on fewer of the features."""
    views, features = model.acquisition.views, model.acquisition.features
    if simpler and not set(simpler.acquisition.features) <= set(features):
        raise DataError(f"The model to compare may only use: {', '.join(features)}.")

    def projected(by: Model | None) -> Vectors:
        def vectors(captures: Captures) -> Floats:
            first = features[0]
            plain = Scorer(
                {}, np.zeros((0, by.dimension if by else captures.features[first].shape[2]))
            )
            both = make_templates(captures, views, by.project if by else lambda f: f[first], plain)
            return np.stack([templates.vectors[:, 0] for templates in both], axis=1)

        return vectors

    stages = {}
    if model.pipeline != "classic" and split_feature(features[0])[1] == EMBEDDING:
        stages["+ landmarks looked at again, mirror images"] = projected(None)
    for one in filter(None, (simpler, model)):
        stages[f"+ projection of {', '.join(one.acquisition.features)}"] = projected(one)
    return stages


def stage_attempts(
    model: Model, probes: FaceSet, gallery: FaceSet
) -> Iterator[tuple[str, Attempts]]:
    def best_of(table: Floats) -> Attempts:
        return Attempts.of(probes, gallery, table.argmax(axis=1), table.max(axis=1))

    table: Floats
    for name, references in gallery.stages.items():
        vectors = probes.stages.get(name, np.zeros((len(probes), *references.shape[1:])))[:, 0]
        table = vectors @ references[:, 1].T
        table[~vectors.any(axis=1)] = -np.inf
        yield name, best_of(table)

    plain = replace(model.scorer, settings=replace(model.scorer.settings, cohort_weight=0))
    if model.acquisition.views.occluded:
        table = plain.similarities(probes.probes, gallery.references)
        table[~probes.found] = -np.inf
        yield "+ occluded views", best_of(table)
    table = np.full((len(probes), len(gallery)), -np.inf, np.float32)
    for row, faces, subjects, _enrolled in shortlists(probes, gallery):
        scores, _ = plain.scores(probes.probes[row : row + 1], gallery.references[faces], subjects)
        table[row, faces] = scores[0]
    yield "+ atoms and sparse coding", best_of(table)
    yield COMPLETE, identify(model.matcher, probes, gallery)
