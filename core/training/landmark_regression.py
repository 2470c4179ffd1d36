"""Fitting the landmark regressor to the landmarks that another detector gives."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import cv2
import numpy as np
from numpy.random import Generator
from scipy import linalg
from sklearn.linear_model import LogisticRegression

from core.arrays import Floats, Pixels
from core.data.samples import Sample
from core.detection.detector import Detector, Face, central_face
from core.detection.landmarks import CONTEXT, Glance, LandmarkRegressor, mirrored
from core.detection.viola_jones import Cascade
from core.errors import DataError, ImageError
from core.images.align import FACE, align, grey
from core.images.decode import Photo, open_photo
from core.images.geometry import inverse, rotation, scale_of, shift, similarity, transform
from core.progress import Progress, no_progress
from core.training.augment.occlusions import KINDS, draw_occlusion

STEPS = 4
STARTS = 4
"""Starting guesses per crop: the cascade's own, then perturbed ones. Half are mirrored."""
RIDGE = 1.5e-3
HELD_OUT = 10
"""Every tenth person is kept out of the fit, to measure it on."""

_ROUGHLY_IN_BOX = np.array([[0.31, 0.39], [0.69, 0.39], [0.5, 0.6], [0.34, 0.77], [0.66, 0.77]])
_EYE_DISTANCE = float(np.linalg.norm(FACE.landmarks[0] - FACE.landmarks[1]))


@dataclass(frozen=True, eq=False)
class Example:
    """A crop in `CONTEXT` around a box, and the labelled landmarks in it if it is of a face."""

    person: str
    crop: Pixels
    box: Floats
    landmarks: Floats | None


@dataclass(frozen=True)
class Accuracy:
    """Accuracy on the held-out people. Errors are shares of the distance between the eyes."""

    faces: int
    mean_error: float
    faces_kept: float
    others_kept: float


def gather_examples(
    samples: Sequence[Sample], teacher: Detector, progress: Progress = no_progress
) -> list[Example]:
    """Label each photo's face by `teacher`, and collect the cascade's false boxes beside it."""
    rng, cascade = np.random.default_rng(0), Cascade()
    examples: list[Example] = []
    for sample in progress(samples, "Labelling landmarks"):
        try:
            photo = open_photo(sample.path.read_bytes())
            faces = teacher.detect(photo)
        except (OSError, ImageError) as error:
            raise DataError(f"Cannot read {sample.path}: {error}") from error
        examples += _examples(sample.person, photo, faces, cascade, rng)
    return examples


def fit_regressor(
    examples: Sequence[Example], progress: Progress = no_progress
) -> tuple[LandmarkRegressor, Accuracy]:
    rng = np.random.default_rng(0)
    people = sorted({example.person for example in examples if example.landmarks is not None})
    if len(people) < HELD_OUT:
        raise DataError(f"The landmark regressor needs the faces of at least {HELD_OUT} people.")
    held_out = set(people[::HELD_OUT])
    fitted = [example for example in examples if example.person not in held_out]
    faces = [(e, e.landmarks) for e in fitted if e.landmarks is not None]
    in_box = np.mean([transform(inverse(e.box), points) for e, points in faces], axis=0)
    in_box = (in_box + mirrored(in_box, 2)) / 2

    starts = [start for e, points in faces for start in _starts(e, points, in_box, rng)]
    crops, truths, guesses = (list(column) for column in zip(*starts, strict=True))
    steps = []
    for _ in progress(range(STEPS), "Fitting the steps"):
        glances = [Glance.of(crop, guess) for crop, guess in zip(crops, guesses, strict=True)]
        steps.append(_step(glances, truths))
        guesses = [glance.moved(steps[-1]) for glance in glances]

    others = [_last_glance(e, in_box, steps) for e in fitted if e.landmarks is None]
    faceness = _faceness(glances[::STARTS] + glances[1::STARTS], others)
    regressor = LandmarkRegressor(in_box, np.array(steps), faceness)
    return regressor, _accuracy(regressor, [e for e in examples if e.person in held_out])


def _examples(
    person: str, photo: Photo, faces: list[Face], cascade: Cascade, rng: Generator
) -> Iterator[Example]:
    def example(box: Floats, landmarks: Floats | None) -> Example:
        guess = transform(box, _ROUGHLY_IN_BOX)
        to_crop, crop = CONTEXT.from_photo(guess), align(photo, guess, CONTEXT)
        points = None if landmarks is None else transform(to_crop, landmarks)
        if points is not None and rng.random() < 0.15:
            crop = draw_occlusion(crop, points, rng.choice(KINDS), rng)
        if rng.random() < 0.2:  # as a small or soft face looks
            crop = np.asarray(cv2.GaussianBlur(crop, (0, 0), rng.uniform(0.6, 1.5)))
        return Example(person, grey(crop), to_crop @ box, points)

    def distance(box: Floats, face: Face) -> float:
        return _error(transform(box, _ROUGHLY_IN_BOX), face.landmarks)

    subject = central_face(faces, photo)
    if subject is None:
        return
    boxes = cascade.scan(photo)
    own = [box for box in boxes if distance(box, subject) < 0.5]
    if own:
        found = own[rng.integers(len(own))]
        yield example(found, subject.landmarks)
        if rng.random() < 0.3:  # the same face on its side or on its head
            turn = shift(0.5, 0.5) @ rotation(rng.choice([90, 180, 270])) @ shift(-0.5, -0.5)
            yield example(found @ turn, None)
    for box in boxes + cascade.scan(photo, rng.choice([90, 180, 270])):
        if all(distance(box, face) > 0.9 for face in faces):
            yield example(box, None)


def _starts(
    example: Example, landmarks: Floats, in_box: Floats, rng: Generator
) -> Iterator[tuple[Pixels, Floats, Floats]]:
    for index in range(STARTS):
        guess = transform(example.box, in_box)
        if index:
            centre, scale = guess.mean(axis=0), np.exp(rng.normal(0, 0.07))
            guess = transform(rotation(rng.normal(0, 9)), guess - centre) * scale + centre
            guess += rng.normal(0, 2.5, 2)
        if index % 2:
            width = CONTEXT.width
            yield np.fliplr(example.crop), mirrored(landmarks, width), mirrored(guess, width)
        else:
            yield example.crop, landmarks, guess


def _step(glances: list[Glance], truths: list[Floats]) -> Floats:
    """Fits a ridge regression from descriptors to the remaining offsets of the landmarks."""
    descriptors = np.array([glance.descriptor for glance in glances])
    pairs = zip(glances, truths, strict=True)
    left = np.array([(transform(v.to_frame, truth) - v.centres).ravel() for v, truth in pairs])
    gram = (descriptors.T @ descriptors).astype(np.float64)
    gram[np.diag_indices_from(gram)] += RIDGE * len(glances)
    step: Floats = linalg.solve(gram, descriptors.T @ left.astype(np.float32), assume_a="pos")
    return step.astype(np.float16).astype(np.float32)  # as it will be stored


def _last_glance(example: Example, in_box: Floats, steps: list[Floats]) -> Glance:
    glance = Glance.of(example.crop, transform(example.box, in_box))
    for step in steps[:-1]:
        glance = Glance.of(example.crop, glance.moved(step))
    return glance


def _faceness(faces: list[Glance], others: list[Glance]) -> Floats:
    descriptors = np.array([glance.descriptor for glance in faces + others])
    classifier = LogisticRegression(C=0.3, class_weight="balanced", max_iter=300)
    classifier.fit(descriptors[:, :-1], np.arange(len(descriptors)) < len(faces))
    return np.append(classifier.coef_[0], classifier.intercept_)


def _accuracy(regressor: LandmarkRegressor, examples: list[Example]) -> Accuracy:
    errors, faces_kept, others_kept = [], [], []
    for example in examples:
        points, confidence = regressor.refine(
            example.crop, transform(example.box, regressor.in_box)
        )
        if example.landmarks is None:
            others_kept.append(confidence >= 0.5)
        else:
            errors.append(_error(points, example.landmarks))
            faces_kept.append(confidence >= 0.5)
    shares = (float(np.mean(values or [0])) for values in (errors, faces_kept, others_kept))
    return Accuracy(len(errors), *shares)


def _error(points: Floats, truth: Floats) -> float:
    """Returns the mean landmark error, divided by the eyes' distance in a frontal pose."""
    eyes = _EYE_DISTANCE * scale_of(similarity(FACE.landmarks, truth))
    return float(np.linalg.norm(points - truth, axis=1).mean() / eyes)
