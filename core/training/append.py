"""Adds kinds of occlusion to a trained model, without refitting KDA or enrolling again."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from core.data.captured import Captured, LabelledTemplates, read_captured
from core.data.reader import Reader
from core.data.samples import CLEAR, Sample
from core.errors import DataError
from core.methods.kda import Projection
from core.methods.kernel_space import KernelMap, feature_space, orthonormal_map
from core.methods.kernels import Linear
from core.model.model import Model
from core.pipeline.engine import Engine
from core.scoring.conditions import NONE, POOR, UNUSABLE, Conditions
from core.training.coordinates import in_spaces, over_features, plain_views
from core.training.fit import fit_atoms, fit_logits, occlusion_pairs
from core.training.fit_acquisition import FEWEST_PAIRS, first_views
from core.training.impostor_curve import with_new_states
from core.training.recipe import Recipe
from core.training.training_views import Augmenter

MOST_PHOTOS = 2000
"""The most photos accepted. Their features are held in memory, and a few atoms need no more."""


def append_occlusions(
    reader: Reader, engine: Engine, samples: Sequence[Sample], recipe: Recipe
) -> Model:
    """Returns the model with atoms, a label and thresholds for each new condition in `samples`."""
    model = engine.model
    known = {CLEAR, NONE, POOR, UNUSABLE, *model.scorer.atoms}
    kinds = sorted({sample.condition for sample in samples} - known)
    if not kinds:
        raise DataError(
            "The photos have no condition that is new to the model. Give a manifest whose "
            "`condition` column names the occlusion, and clear photos of the same people."
        )
    if len(samples) > MOST_PHOTOS:
        raise DataError(f"Give at most {MOST_PHOTOS:,} photos; there are {len(samples):,}.")
    views = Augmenter(engine.detector, recipe.finds_occluded_faces).for_templates(retakes=False)
    old = model.acquisition.conditions
    if len(set(old.features)) < len(old.features):
        raise DataError("This model has one feature under two kernels. Train it anew instead.")
    # The features that recognise a face see any occlusion; those of the conditions may not.
    features = tuple(dict.fromkeys(old.features + model.acquisition.features))
    first = Captured.joined(first_views(reader, engine.capture, samples, views, features))
    for kind in kinds:
        if (pairs := len(occlusion_pairs(first, kind)[0])) < FEWEST_PAIRS:
            raise DataError(
                f"{kind!r} needs {FEWEST_PAIRS} photos of people who also have a clear photo, "
                f"and there are {pairs}."
            )
    logits = _with_more_logits(old, first, kinds, recipe.basis_size)
    conditions = Conditions((*old.occlusions, *kinds), features, logits)
    acquisition = replace(model.acquisition, conditions=conditions)

    capture = replace(engine.capture, acquisition=acquisition)
    data = Captured.joined(read_captured(reader, capture, samples, views, "Describing photos"))
    terms = {f"{i}": data.captures.features[name] for i, name in enumerate(acquisition.features)}
    as_terms = replace(data, captures=replace(data.captures, features=terms))
    atoms = {kind: fit_atoms(model.projection, as_terms, kind, recipe.atoms) for kind in kinds}
    scorer = replace(model.scorer, atoms={**model.scorer.atoms, **atoms})
    model = replace(model, acquisition=acquisition, scorer=scorer)
    trial = scorer, LabelledTemplates.of(data, model)
    return replace(model, calibration=with_new_states(model.calibration, [trial]))


def _with_more_logits(
    old: Conditions, data: Captured, kinds: Sequence[str], basis_size: int
) -> Projection:
    """Adds a logit for each kind. Kernels keep their basis, so no new photo enters the model."""
    maps, spaces = dict(zip(old.features, old.logits.maps, strict=True)), {}
    for name, samples in plain_views(data).items():
        unused = KernelMap(Linear(), None, np.zeros((samples.shape[1], old.count), np.float32))
        term = maps.setdefault(name, unused)
        if term.basis is None:
            spaces[name] = feature_space(term.kernel, samples[: 3 * basis_size], basis_size)
        else:
            spaces[name] = orthonormal_map(term.kernel, term.basis)
    # That there are few photos of an occlusion does not mean that it is seldom worn.
    truths = [data.labels == kind for kind in kinds]
    new = over_features(fit_logits(in_spaces(data, spaces), truths, "balanced"), spaces)
    joined = tuple(
        replace(term, coefficients=np.hstack([term.coefficients, more.coefficients]))
        for term, more in zip(maps.values(), new.maps, strict=True)
    )
    return Projection(joined, np.append(old.logits.offset, new.offset), new.weights)
