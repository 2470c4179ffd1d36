"""How well the exported networks do on the people who were kept out of their training."""

from dataclasses import dataclass

import numpy as np

from core.arrays import Floats, Pixels, unit
from core.detection.detector import Detector, central_face
from core.images.align import align
from core.images.decode import Photo
from core.networks.runtime import Session
from core.progress import Progress
from core.training.augment.occlusions import draw_occlusion
from core.training.distillation.portraits import Portraits
from core.training.distillation.training_crops import CONDITIONS

FALSE_MATCH_RATE = 1e-3
_OCCLUSIONS = ("mask", "sunglasses")


@dataclass(frozen=True)
class Figures:
    """The results for one condition. All are shares, and NaN where there is nothing to count."""

    condition: str
    found: float
    landmark_error: float
    """The median distance from YuNet's landmarks on the clear face, in eye distances."""
    labelled: float
    """The share of found faces whose occlusion, or lack of one, the embedder names rightly."""
    verified: float
    """The share of genuine pairs with a clear reference that pass at `FALSE_MATCH_RATE`."""


def validate(
    portraits: Portraits, detector: Detector, embedder: Session, progress: Progress
) -> list[Figures]:
    rng = np.random.default_rng(0)
    figures, embeddings = [], np.zeros((1 + len(_OCCLUSIONS), *portraits.embeddings.shape))
    for condition, seen in zip(("clear", *_OCCLUSIONS), embeddings, strict=True):
        errors, labelled = [], []
        for row in progress(range(len(portraits)), f"Validating ({condition})"):
            pixels, truth = portraits.pixels[row], portraits.landmarks[row]
            if condition in _OCCLUSIONS:
                pixels = draw_occlusion(pixels, truth, condition, rng)
            photo = Photo.from_pixels(pixels)
            if face := central_face(detector.detect(photo), photo):
                distances = np.linalg.norm(face.landmarks - truth, axis=1)
                errors.append(distances.mean() / np.linalg.norm(truth[0] - truth[1]))
                seen[row], label = _described(align(photo, face.landmarks), embedder)
                labelled.append(label == condition)
        figures.append(
            Figures(
                condition,
                len(errors) / len(portraits),
                float(np.median(errors or np.nan)),
                float(np.mean(labelled or np.nan)),
                _verified(embeddings[0] @ seen.T, portraits),
            )
        )
    return figures


def _described(crop: Pixels, embedder: Session) -> tuple[Floats, str]:
    """The embedding of a crop and its mirror image together, and the crop's occlusion."""
    planes = crop.transpose(2, 0, 1)[None].astype(np.float32)
    bands, logits = embedder.run(None, {"image": planes})
    mirrored, _ = embedder.run(None, {"image": planes[..., ::-1].copy()})
    odds = {"clear": 0.0, **{kind: logits[CONDITIONS.index(kind)] for kind in _OCCLUSIONS}}
    return unit((bands + mirrored).sum(axis=0)), max(odds, key=odds.__getitem__)


def _verified(scores: Floats, portraits: Portraits) -> float:
    """Returns the share of genuine pairs accepted, with equal weight for each person."""
    same = portraits.people[:, None] == portraits.people
    genuine = same & ~np.eye(len(same), dtype=bool)
    if same.all() or not genuine.any():
        return np.nan
    threshold = np.quantile(scores[~same], 1 - FALSE_MATCH_RATE)
    photos = same.sum(axis=1)[genuine.nonzero()[0]]
    return float(np.average(scores[genuine] > threshold, weights=1 / (photos * (photos - 1))))
