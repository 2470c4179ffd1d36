"""Teaching a trained model a new kind of cover, with no new KDA and no new enrolment."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from core.data.samples import CLEAR, Sample
from core.errors import DataError
from core.methods.kda import Projection
from core.methods.kernel_space import KernelMap, feature_space, orthonormal_map
from core.model.model import Model
from core.scoring.conditions import NONE, POOR, UNUSABLE, Conditions
from core.training.fit import as_faces, fit_atoms, fit_logits
from core.training.impostor_curve import with_new_states
from core.training.observations import Observations, over_features
from core.training.recipe import Recipe
from core.training.train import FEWEST_PAIRS, Trainer

MOST_PHOTOS = 2000
"""Their features are all held in memory, and a few atoms need no more."""


def append_covers(
    trainer: Trainer, model: Model, samples: Sequence[Sample], recipe: Recipe
) -> Model:
    """Each condition among `samples` that the model lacks gets atoms, a detector and thresholds."""
    known = {CLEAR, NONE, POOR, UNUSABLE, *model.classifier.atoms}
    kinds = sorted({sample.condition for sample in samples} - known)
    if not kinds:
        raise DataError(
            "The photos have no condition that is new to the model. Give a manifest whose "
            "`condition` column names the cover, and clear photos of the same people."
        )
    if len(samples) > MOST_PHOTOS:
        raise DataError(f"Give at most {MOST_PHOTOS:,} photos; there are {len(samples):,}.")
    twins = model.classifier.twins > 0
    photos = trainer.observe(samples, model.pipeline, model.features, dict(model.realigners), twins)
    data = Observations.joined(list(photos))
    for kind in kinds:
        if (pairs := len(data.pairs(kind)[0])) < FEWEST_PAIRS:
            raise DataError(
                f"{kind!r} needs {FEWEST_PAIRS} photos of people who also have a clear photo, "
                f"and there are {pairs}."
            )

    atoms = {kind: fit_atoms(model.projection, data, kind, recipe.atoms) for kind in kinds}
    classifier = replace(model.classifier, atoms={**model.classifier.atoms, **atoms})
    logits = _with_more_logits(model.conditions.logits, data, kinds, recipe.basis_size)
    conditions = Conditions((*model.conditions.covers, *kinds), logits)
    faces = as_faces(data, model.projection, conditions, classifier)
    calibration = with_new_states(model.calibration, [(classifier, faces)])
    return replace(model, classifier=classifier, conditions=conditions, calibration=calibration)


def _with_more_logits(
    logits: Projection, data: Observations, kinds: Sequence[str], basis_size: int
) -> Projection:
    """Kernels keep their basis, so the new photos' features do not enter the model."""
    spaces = [
        feature_space(term.kernel, samples[: 3 * basis_size], basis_size)
        if term.basis is None
        else orthonormal_map(term.kernel, term.basis)
        for term, samples in zip(logits.maps, data.features, strict=True)
    ]
    coordinates = replace(
        data, features=[to(f) for to, f in zip(spaces, data.features, strict=True)]
    )
    # That there are few photos of a cover does not mean that it is seldom worn.
    truths = [data.conditions == kind for kind in kinds]
    new = over_features(fit_logits(coordinates, truths, "balanced"), spaces)
    maps = tuple(
        KernelMap(old.kernel, old.basis, np.hstack([old.coefficients, more.coefficients]))
        for old, more in zip(logits.maps, new.maps, strict=True)
    )
    return replace(logits, maps=maps, offset=np.append(logits.offset, new.offset))
