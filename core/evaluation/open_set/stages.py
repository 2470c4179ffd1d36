"""What each stage adds: the same probes, answered with one more part of the model each time."""

from collections.abc import Callable, Iterator
from dataclasses import replace

import numpy as np

from core.arrays import Floats, unit
from core.engine import Engine
from core.errors import DataError
from core.evaluation.open_set.searches import Answers, identify, sparse_table
from core.evaluation.open_set.shots import Shots
from core.model.model import Model
from core.scoring.conditions import FIRST_OCCLUSION

BASELINE = "Baseline: cosine of SFace embeddings"
COMPLETE = "+ normalisation (kedface)"


def check_comparable(simpler: Model, model: Model) -> None:
    if not set(simpler.features) <= set(model.features):
        raise DataError(f"The model to compare may only use: {', '.join(model.features)}.")


def stages(
    engine: Engine, simpler: Model | None, probes: Shots, gallery: Shots
) -> Iterator[tuple[str, Answers]]:
    """`simpler` is a model trained alike on fewer of the features."""
    model = engine.model

    def answers(table: Floats) -> Answers:
        return Answers.of_table(table, probes.found, probes, gallery)

    def cosines(features: tuple[str, ...], project: Callable[[list[Floats]], Floats]) -> Answers:
        def views(shots: Shots) -> tuple[Floats, Floats]:
            seen, mirrored = (
                unit(project([shots.features[f][:, i] for f in features])) for i in (0, 1)
            )
            return seen * shots.found[:, None], unit(seen + mirrored) * shots.found[:, None]

        covered = (probes.probes.conditions[:, FIRST_OCCLUSION:] >= 0.5).any(axis=1, keepdims=True)
        return answers(np.where(~covered, *views(probes)) @ views(gallery)[1].T)

    if probes.baseline is not None and gallery.baseline is not None:
        table = probes.baseline @ gallery.baseline.T
        yield (
            BASELINE,
            Answers.of_table(table, np.linalg.norm(probes.baseline, axis=1) > 0, probes, gallery),
        )
    if "embedding" in model.features:
        yield "+ landmarks looked at again, mirror images", cosines(("embedding",), np.hstack)
    if simpler:
        yield (
            f"+ projection of {', '.join(simpler.features)}",
            cosines(simpler.features, simpler.projection),
        )
    yield f"+ projection of {', '.join(model.features)}", cosines(model.features, model.projection)
    if model.classifier.twins:
        plain = replace(model.classifier, weights=replace(model.classifier.weights, crowding=0))
        yield "+ twins", answers(plain.similarities(probes.probes, gallery.references))
    yield "+ atoms and sparse coding", answers(sparse_table(model.classifier, probes, gallery))
    yield COMPLETE, identify(engine.matcher, probes, gallery)
