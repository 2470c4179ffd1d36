"""Training from start to end, and appending a kind of cover to a trained model."""

import hashlib
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np

from core.data.cache import Arrays, Cache
from core.data.reader import Reader, first_of_each, labelled_face
from core.data.samples import CLEAR, Sample, by_person
from core.detection.realign import VISIBLE_ROWS, Example, Realigner
from core.embedding import open_features
from core.errors import DataError
from core.images.align import align
from core.images.occluded_views import OCCLUDED_VIEWS
from core.images.view import View
from core.model.model import Model
from core.networks.runtime import Runtime
from core.pipelines import Pipeline, open_detector
from core.scoring.conditions import POOR, UNUSABLE, Conditions
from core.training.fit import as_faces, fit_classifier, fit_conditions, fit_projection
from core.training.impostor_curve import Trial, fit_calibration
from core.training.observations import Observations, in_feature_spaces, over_features
from core.training.recipe import Recipe
from core.training.training_views import REPORTED_AS, STAGE, Studio

FEWEST_PEOPLE = 20
FEWEST_PAIRS = 10
"""Of a covered and a clear photo, for a kind of cover to be learned."""
MOST_REALIGNMENT_PHOTOS = 1250


@dataclass(frozen=True)
class Trainer:
    runtime: Runtime
    reader: Reader
    cache: Cache | None = None

    def train(self, samples: Sequence[Sample], recipe: Recipe) -> Model:
        _require_people(len(by_person(samples)))
        samples = first_of_each(samples, recipe.photos_per_person)
        open_features(recipe.features, self.runtime)  # a wrong name should fail at once
        realigners = self._realigners(samples) if recipe.pipeline == "neural" else {}
        photos = self.observe(samples, recipe.pipeline, recipe.features, realigners, recipe.twins)
        spaces, data = in_feature_spaces(photos, recipe)
        _require_people(len(np.unique(data.people)))

        others = np.setdiff1d(
            data.conditions, [CLEAR, POOR, UNUSABLE, *OCCLUDED_VIEWS, *REPORTED_AS]
        )
        kinds = (*OCCLUDED_VIEWS, *others.tolist())
        covers = tuple(kind for kind in kinds if len(data.pairs(kind)[0]) >= FEWEST_PAIRS)
        conditions = fit_conditions(data, covers)
        folds = self.reader.track(range(recipe.folds), "Calibrating")
        trials = [_held_out(data, fold, conditions, recipe) for fold in folds]
        projection = fit_projection(data, recipe)
        return Model(
            recipe.pipeline,
            recipe.features,
            realigners,
            over_features(projection, spaces),
            Conditions(covers, over_features(conditions.logits, spaces)),
            fit_classifier(projection, data, covers, recipe),
            replace(fit_calibration(trials), prior=recipe.prior, floor=recipe.floor),
            {
                "people": len(np.unique(data.people)),
                "photos": len(np.unique(data.photos)),
                "projection": recipe.projection,
                "shrinkage": recipe.shrinkage,
            },
        )

    def observe(
        self,
        samples: Sequence[Sample],
        pipeline: Pipeline,
        features: Sequence[str],
        realigners: dict[str, Realigner],
        twins: bool,
    ) -> Iterator[Observations]:
        """Each photo's views, in a shuffled order, so that any first part is a fair sample."""
        detector = open_detector(pipeline, self.runtime)
        extract = open_features(features, self.runtime)
        studio = Studio(detector if pipeline == "neural" else None, realigners, twins)
        numbers = {sample: number for number, sample in enumerate(samples)}
        people = {person: number for number, person in enumerate(by_person(samples))}
        steps = hashlib.sha256(b"".join(one.steps.tobytes() for one in realigners.values()))
        method = f"train {pipeline} {' '.join(features)} {twins} {steps.hexdigest()}"

        def look(sample: Sample, data: bytes) -> Arrays:
            if not (found := labelled_face(detector, data)):
                return {}
            view = View(found[0], found[1].landmarks)
            looks = studio.looks(view, sample.condition, numbers[sample])
            conditions, uses, views = zip(*looks, strict=True)
            arrays = dict(zip(features, extract(views), strict=True))
            return arrays | {"conditions": np.array(conditions), "uses": np.array(uses)}

        def work(sample: Sample, data: bytes) -> Arrays | None:
            if self.cache is None:
                return look(sample, data) or None
            key = f"{method} {sample.condition} {numbers[sample]}"
            return self.cache.get(key, data, lambda: look(sample, data)) or None

        shuffled = [samples[i] for i in np.random.default_rng(0).permutation(len(samples))]
        found = 0
        for sample, arrays in self.reader.each(shuffled, "Describing photos", work):
            found, rows = found + 1, np.ones(len(arrays["uses"]), int)
            labels = rows * numbers[sample], rows * people[sample.person]
            vectors = [arrays[name] for name in features]
            yield Observations(vectors, *labels, arrays["conditions"], arrays["uses"])
        if not found:
            raise DataError("No face was found in any of the photos.")

    def _realigners(self, samples: Sequence[Sample]) -> dict[str, Realigner]:
        detector = open_detector("neural", self.runtime)
        studio, rng = Studio(detector, {}, twins=False), np.random.default_rng(0)
        clear = [sample for sample in samples if sample.condition == CLEAR]
        chosen = clear[:: -(-len(clear) // MOST_REALIGNMENT_PHOTOS) or 1]
        faces = self.reader.each(
            chosen, "Learning to align covered faces", lambda _, data: labelled_face(detector, data)
        )
        examples: dict[str, list[Example]] = {kind: [] for kind in VISIBLE_ROWS}
        for _, (photo, face) in faces:
            stage = align(photo, face.landmarks, STAGE)
            for kind, own in examples.items():
                seen, true = studio.covered(stage, kind, rng)
                own += [(seen.photo, seen.landmarks, true)] if seen else []
        return {kind: Realigner.fit(kind, own, rng) for kind, own in examples.items() if own}


def _held_out(data: Observations, fold: int, conditions: Conditions, recipe: Recipe) -> Trial:
    """People that a projection was fitted to lie further apart than strangers will."""
    held = data.people % recipe.folds == fold
    rest = data[~held]
    projection = fit_projection(rest, recipe)
    classifier = fit_classifier(projection, rest, conditions.covers, recipe)
    return classifier, as_faces(data[held], projection, conditions, classifier)


def _require_people(count: int) -> None:
    if count < FEWEST_PEOPLE:
        raise DataError(
            f"Training needs faces of at least {FEWEST_PEOPLE} people, and there are {count}. "
            "To recognise a few people, enrol them: that needs no training."
        )
