"""A margin for pairs of photos that look as if one camera took them.

Two strangers score higher when the camera, light and backdrop are the same, so such a pair needs a
higher score to match. Genuine pairs gain much more from one camera than that costs them.
"""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from core.arrays import Floats
from core.images.look import BACKDROP, CROPPED, LIGHT, LOOK_LENGTH, LOWER_FACE, UPPER_FACE
from core.scoring.conditions import worn
from core.scoring.template import Templates

SIGNS = ("any pair", "one camera", "one light", "both cropped tightly")
"""What a margin is made of. Each sign runs from 0 to 1 for a pair, and has a weight."""

_RESOLUTION = 0.03
"""Ranks closer than this count as equal."""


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
        # Where only the probe has a look, the other photo may be cropped just as tightly.
        cropped = self.weights[-1] * _tightly(np.nan_to_num(probes.looks[:, None, CROPPED]))
        margins, kept = (np.full(len(gallery), value) + cropped for value in self.without_look)
        known = ~np.isnan(probes.looks[:, :1] + gallery.looks[:, 0])
        if len(self.quantiles) and known.any():
            signs = self.signs(probes, gallery)[known]
            margins[known] = signs @ self.weights
            # Between two cameras, the margin that any pair bears may go altogether.
            kept[known] = self.kept * (margins[known] - self.weights[0] * (1 - signs[:, 1]))
        return margins, kept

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
        ranks = self._ranks(gallery.looks)
        agreements = [
            -np.log(np.abs(ranks - own) + np.float32(_RESOLUTION)) @ self._part_means
            for own in self._ranks(probes.looks)
        ]
        backdrop, upper, lower, light = np.transpose(agreements, (2, 0, 1))
        left, right = worn(probes.conditions)[:, None], worn(gallery.conditions)
        masked, sunglasses = ((left == kind) | (right == kind) for kind in (1, 2))
        lower_share = 0.5 - 0.5 * masked + 0.5 * sunglasses
        agreement = 0.4 * backdrop + 0.6 * (upper + lower_share * (lower - upper))
        one_camera = _ramp(agreement, *self.agreements)
        cropped = np.minimum(probes.looks[:, None, CROPPED], gallery.looks[:, CROPPED])
        return np.dstack(
            [
                np.ones_like(agreement),
                one_camera,
                one_camera * _ramp(light, 1.2, 3),
                _tightly(cropped),
            ]
        )

    def _ranks(self, looks: Floats) -> Floats:
        return np.asarray((looks[:, None] > self.quantiles).mean(axis=1, dtype=np.float32))

    @cached_property
    def _part_means(self) -> Floats:
        """The matrix that takes the mean over each part of a look."""
        means = np.zeros((LOOK_LENGTH, 4), np.float32)
        for column, part in enumerate((BACKDROP, UPPER_FACE, LOWER_FACE, LIGHT)):
            means[part, column] = 1 / (part.stop - part.start)
        return means


def _ramp(values: Floats, start: float, end: float) -> Floats:
    return np.clip((values - start) / (end - start), 0, 1)


def _tightly(cropped: Floats) -> Floats:
    return _ramp(cropped, 0.3, 0.7)
