"""New thresholds for a trained model, from the people and cameras that it will serve."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from core.data.reader import Reader, first_of_each, labelled_face
from core.data.samples import Sample
from core.engine import Engine, Enrolment
from core.errors import DataError
from core.model.model import Model
from core.scoring.matcher import Matcher
from core.scoring.template import Templates
from core.training.fit import Faces
from core.training.impostor_curve import MOST_FACES, lowest_rate, refit

PHOTOS_PER_PERSON = 4
"""More photos of one person add pairs, but little knowledge of how alike people can be."""


@dataclass(frozen=True, eq=False)
class Recalibration:
    model: Model
    rates: dict[float, float]
    """For each false match rate that was measured, what the old thresholds really gave."""


def recalibrate(model: Model, faces: Faces) -> Recalibration:
    old = model.calibration
    new = refit(old, (model.classifier, faces))
    measured = (10.0**-e for e in range(1, 5) if 10.0**-e >= lowest_rate(new.pairs))
    levels = {rate: old.level(-np.log10(rate)) + old.margin - new.margin for rate in measured}
    rates = {rate: 10 ** -float(new.evidence(level)) for rate, level in levels.items()}
    return Recalibration(replace(model, calibration=new), rates)


def faces_of_photos(engine: Engine, samples: Sequence[Sample], reader: Reader) -> Faces:
    def enrol(_: Sample, data: bytes) -> Enrolment | None:
        found = labelled_face(engine.detector, data)
        return engine.enrol(*found) if found else None

    chosen = first_of_each(samples, PHOTOS_PER_PERSON)[:MOST_FACES]
    enrolled = dict(reader.each(chosen, "Describing photos", enrol))
    if not enrolled:
        raise DataError("No face was found in any of the photos.")
    return Faces(
        Templates.joined([one.probe.template for one in enrolled.values()]),
        engine.matcher.read([one.template for one in enrolled.values()]),
        np.unique([sample.person for sample in enrolled], return_inverse=True)[1],
    )


def faces_of_templates(model: Model, subjects: Sequence[Sequence[bytes]]) -> Faces:
    """Each enrolled face also stands in as a probe."""
    kept = [templates[:PHOTOS_PER_PERSON] for templates in subjects[:MOST_FACES]]
    if not any(kept):
        raise DataError("The collection has no faces. Enrol people first.")
    matcher = Matcher(model.classifier, model.calibration)
    references = matcher.read([template for templates in kept for template in templates])
    probes = model.classifier.signatures(references.vectors[:, :1], references.conditions)
    return Faces(probes, references, np.repeat(np.arange(len(kept)), [len(own) for own in kept]))
