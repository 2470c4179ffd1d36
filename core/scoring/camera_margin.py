"""A margin for pairs of photos that look as if one camera took them.

Two strangers score higher when the camera, light and backdrop are the same, so such a pair needs a
higher score to match. Genuine pairs gain much more from one camera than that costs them.
"""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from core.arrays import Floats, Ints
from core.images.look import BACKDROP, CROPPED, LIGHT, LOOK_LENGTH, LOWER_FACE, UPPER_FACE
from core.scoring.conditions import worn
from core.scoring.template import Templates

SIGNS = ("any pair", "one camera", "one light", "both cropped tightly")
"""What a margin is made of. Each sign runs from 0 to 1 for a pair, and has a weight."""

_RESOLUTION = 0.03
"""Ranks closer than this count as equal."""
_LOWER_SHARES = np.array([[0.5, 0, 1], [0, 0, 0.5], [1, 0.5, 1]])
"""The lower face's share in a pair's agreement, by what each wears: nothing, a mask, sunglasses."""


@dataclass(frozen=True, eq=False)
class CameraMargin:
    quantiles: Floats
    """(k, `LOOK_LENGTH`): how each number of a look is spread over photos from many cameras."""
    weights: Floats
    """One for each of `SIGNS`, in standardised score."""
    kept: float
    """The share of a camera's margin that stays even where the gallery shows no need for it."""
    without_look: tuple[float, float]
    """The margin, and the part of it that stays, for a template that was stored with no look."""
    agreements: tuple[float, float] = (1.7, 2.2)
    """Where a pair's agreement starts to be a sign of one camera, and where it is a sure one."""

    @classmethod
    def flat(cls, margin: float = 0, kept: float = 0) -> "CameraMargin":
        """The same for every pair."""
        return cls(np.zeros((0, LOOK_LENGTH)), np.zeros(len(SIGNS)), 0, (margin, kept))

    def __call__(self, probes: Templates, gallery: Templates) -> tuple[Floats, Floats]:
        """Each pair's margin, and the part of it that stays. Both are (probes, gallery)."""
        known = ~np.isnan(probes.looks[:, :1] + gallery.looks[:, 0])
        if not (len(self.quantiles) and known.any()):
            return self._without_look(probes, known.shape)
        signs = self.signs(probes, gallery)
        margins = signs @ self.weights
        # Between two cameras, the margin that any pair bears may go altogether.
        kept = self.kept * (margins - self.weights[0] * (1 - signs[..., 1]))
        if known.all():
            return margins, kept
        flat_margins, flat_kept = self._without_look(probes, known.shape)
        return np.where(known, margins, flat_margins), np.where(known, kept, flat_kept)

    def _without_look(self, probes: Templates, shape: tuple[int, ...]) -> tuple[Floats, Floats]:
        # Where only the probe has a look, the other photo may be cropped just as tightly.
        cropped = self.weights[-1] * _tightly(np.nan_to_num(probes.looks[:, None, CROPPED]))
        margin, kept = self.without_look
        return np.full(shape, margin) + cropped, np.full(shape, kept) + cropped

    def scaled(self, factor: float) -> "CameraMargin":
        """For a model whose scores are spread `factor` times as widely."""
        margin, kept = self.without_look
        unknown = factor * margin, factor * kept
        return replace(self, weights=factor * self.weights, without_look=unknown)

    def signs(self, probes: Templates, gallery: Templates) -> Floats:
        """(probes, gallery, `SIGNS`).

        Each number of a look is ranked among photos in general. The gap between two ranks is the
        chance that an unrelated photo would lie between them, and the pair's *agreement* is the
        mean of -log of those gaps. It is about 1.3 for two cameras and 2.5 or more for one. So a
        rare trait that both photos share, such as being grey, counts in full.
        """
        ranks = self._ranks(np.concatenate([probes.looks, gallery.looks]))
        own, others = ranks[: len(probes)], ranks[len(probes) :]
        agreements = [
            np.log(abs(others - one) + np.float32(_RESOLUTION)) @ self._part_means for one in own
        ]
        backdrop, upper, lower, light = -np.array(agreements).transpose(2, 0, 1)
        lower_share = _LOWER_SHARES[_kind(probes)[:, None], _kind(gallery)]
        agreement = 0.4 * backdrop + 0.6 * (upper + lower_share * (lower - upper))
        signs = np.ones((*agreement.shape, len(SIGNS)))
        signs[..., 1] = one_camera = _ramp(agreement, *self.agreements)
        signs[..., 2] = one_camera * _ramp(light, 1.2, 3)
        signs[..., 3] = _tightly(
            np.minimum(probes.looks[:, None, CROPPED], gallery.looks[:, CROPPED])
        )
        return signs

    def _ranks(self, looks: Floats) -> Floats:
        # With the faces along the last axis, which is the one that NumPy's loops are fast on.
        above = np.ascontiguousarray(looks.T) > self.quantiles[:, :, None]
        counts = above.view(np.uint8).sum(axis=0, dtype=np.uint16)
        return np.asarray(counts.T / np.float32(len(self.quantiles)))

    @cached_property
    def _part_means(self) -> Floats:
        """The matrix that takes the mean over each part of a look."""
        means = np.zeros((LOOK_LENGTH, 4), np.float32)
        for column, part in enumerate((BACKDROP, UPPER_FACE, LOWER_FACE, LIGHT)):
            means[part, column] = 1 / (part.stop - part.start)
        return means


def _kind(faces: Templates) -> Ints:
    """The index into `_LOWER_SHARES`. A user's own kind of occlusion counts as none."""
    kinds = worn(faces.conditions)
    return np.asarray(kinds * (kinds < len(_LOWER_SHARES)))


def _ramp(values: Floats, start: float, end: float) -> Floats:
    return np.minimum(np.maximum((values - start) / (end - start), 0), 1)


def _tightly(cropped: Floats) -> Floats:
    return _ramp(cropped, 0.3, 0.7)
