"""The real photos that both networks learn from, aligned and labelled by the teachers."""

import zlib
from collections.abc import Sequence
from dataclasses import dataclass

import cv2
import numpy as np

from core.arrays import Floats, Pixels, Words, unit
from core.columns import Columns
from core.data.cache import Arrays
from core.data.reader import Reader, labelled_face
from core.data.samples import Sample
from core.detection.detector import Box, Detector
from core.detection.yunet import YuNet
from core.embedding.sface import SFace
from core.errors import DataError
from core.images.align import FACE, align
from core.images.geometry import transform

MARGIN = 48
PORTRAIT = FACE.widened(MARGIN)
"""The frame of a portrait. It covers about as much as an LFW photo shows."""
FACE_AREA = np.s_[MARGIN:-MARGIN, MARGIN:-MARGIN]
"""The `FACE` crop within a portrait."""

_VALIDATION_ONE_IN = 12


@dataclass(frozen=True, eq=False)
class Portraits(Columns):
    """One row for each photo. Coordinates are those of `PORTRAIT`."""

    pixels: Pixels
    landmarks: Floats
    boxes: Floats
    """Each face's box as x, y, width and height."""
    confidences: Floats
    embeddings: Floats
    """Unit-length SFace embeddings, each the mean for the face and its mirror image."""
    people: Words

    def split(self) -> tuple["Portraits", "Portraits"]:
        """Splits the people into a training set and a validation set of about one in twelve."""
        held_out = np.array(
            [zlib.adler32(person.encode()) % _VALIDATION_ONE_IN == 0 for person in self.people]
        )
        if held_out.all():
            raise DataError("There are too few people to learn from. Give the whole of LFW.")
        return self[~held_out], self[held_out]

    def chances(self) -> Floats:
        """Returns each photo's sampling probability, lower for people with many photos."""
        _, person, counts = np.unique(self.people, return_inverse=True, return_counts=True)
        weights = counts[person] ** -0.6
        return np.asarray(weights / weights.sum())


def turn_of(landmarks: Floats) -> Floats:
    """How many pixels the nose lies to the right of the eyes, for aligned landmarks (..., 5, 2)."""
    return np.asarray(landmarks[..., 2, 0] - landmarks[..., :2, 0].mean(axis=-1))


def label_portraits(
    samples: Sequence[Sample], search: Detector, yunet: YuNet, sface: SFace, reader: Reader
) -> Arrays:
    """The fields of `Portraits`, for the photos in which the teachers find the labelled face."""

    def label(sample: Sample, data: bytes) -> Arrays | None:
        found = labelled_face(search, data)
        if found is None:
            return None
        photo, face = found
        pixels = align(photo, face.landmarks, PORTRAIT).copy()
        middle = PORTRAIT.landmarks.mean(axis=0)
        seen = sorted(yunet(pixels, 0.45), key=lambda f: np.linalg.norm(f.box.centre - middle))
        if not seen or np.linalg.norm(seen[0].box.centre - middle) > 30:
            return None
        box = seen[0].box
        for bystander in seen[1:]:
            _paint_out(pixels, bystander.box, box)
        crop = pixels[FACE_AREA]
        return {
            "pixels": pixels,
            "landmarks": transform(PORTRAIT.from_photo(face.landmarks), face.landmarks),
            "boxes": np.array([box.x, box.y, box.width, box.height]),
            "confidences": np.array(seen[0].confidence),
            "embeddings": unit(sface.bands([crop, crop[:, ::-1]]).sum(axis=(0, 1))),
            "people": np.array(sample.person),
        }

    rows = [row for _, row in reader.each(samples, "Labelling photos", label)]
    if not rows:
        raise DataError("No face of a train person was found. Give LFW's folder of people.")
    return {name: np.stack([row[name] for row in rows]) for name in rows[0]}


def _paint_out(pixels: Pixels, bystander: Box, subject: Box) -> None:
    """Blurs a bystander's face, since it may belong to a test person."""
    hidden = np.zeros(pixels.shape[:2], bool)
    for box, value in ((bystander, True), (subject, False)):
        edges = np.array([box.x, box.y, box.x + box.width, box.y + box.height])
        left, top, right, bottom = edges.clip(0).astype(int)
        hidden[top:bottom, left:right] = value
    pixels[hidden] = cv2.blur(pixels, (61, 61))[hidden]
