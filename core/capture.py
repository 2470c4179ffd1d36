"""The one way from a face to its template, for serving, training and evaluation alike.

`Capturer` takes the features of each view that a face needs, and `make_templates` projects and
combines them. They are two steps so that training can try many projections on the same captures.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from core.arrays import Bools, Floats, Ints, unit
from core.embedding.embedder import Features, split_feature
from core.embedding.registry import Embedders
from core.images.look import LOOK_FRAME, look_of
from core.images.occluded_views import occluded_view
from core.images.view import View
from core.model.model import Acquisition, Views
from core.scoring.conditions import FIRST_OCCLUSION, NONE, worn
from core.scoring.scorer import Scorer
from core.scoring.template import Templates

PLAIN, MIRROR, FIRST_OCCLUDED = 0, 1, 2
"""The places of a face's views."""
_DARKEST = 5
"""The mean level, of 255, under which a face is unusable: too few levels are left to show it."""


@dataclass(frozen=True, eq=False)
class Captures:
    """Any number of faces, before the projection."""

    features: Features
    """(n, views, length) for each feature. A view that was not taken holds zeros."""
    taken: Bools
    """(n, views)"""
    conditions: Floats
    looks: Floats
    landmarks: Floats
    """(n, 5, 2): those that the views were aligned by."""

    def __len__(self) -> int:
        return len(self.taken)

    def __getitem__(self, rows: slice | Ints | Bools) -> "Captures":
        features = {name: array[rows] for name, array in self.features.items()}
        rest = self.taken, self.conditions, self.looks, self.landmarks
        return Captures(features, *(array[rows] for array in rest))  # type: ignore[arg-type]

    @classmethod
    def joined(cls, parts: Sequence["Captures"]) -> "Captures":
        return cls(
            {name: np.concatenate([p.features[name] for p in parts]) for name in parts[0].features},
            np.concatenate([part.taken for part in parts]),
            np.concatenate([part.conditions for part in parts]),
            np.concatenate([part.looks for part in parts]),
            np.concatenate([part.landmarks for part in parts]),
        )


@dataclass(frozen=True, eq=False)
class Capturer:
    acquisition: Acquisition
    embed: Embedders

    def __call__(
        self, views: Sequence[View], *, as_references: bool, further_views: bool = True
    ) -> Captures:
        """One or more faces. What is captured as a reference can also serve as a probe.

        Without `further_views`, each face costs one view, even if it is occluded.
        """
        acquisition = self.acquisition
        # If one embedder tells the conditions and recognises too, its first run serves for both.
        telling = {split_feature(name)[0] for name in acquisition.conditions.features}
        shared = telling >= {split_feature(name)[0] for name in acquisition.features}
        first = self.embed(views, acquisition.conditions.features + acquisition.features * shared)
        conditions = acquisition.conditions(first, len(views))
        # Our network evens out exposure, so it cannot tell that a crop is all but black.
        black = [view.crop()[32:104, 24:88].mean() < _DARKEST for view in views]
        conditions[black, :FIRST_OCCLUSION] = 1
        aligned = list(views)
        further = {} if shared else {(row, PLAIN): view for row, view in enumerate(views)}
        for row, view in enumerate(views if further_views else []):
            # The detector guesses the landmarks that an occlusion hides, so those are corrected.
            occlusion = acquisition.conditions.occlusion(conditions[row]).kind
            if realign := acquisition.realigners.get(occlusion):
                landmarks = realign(view.photo, view.landmarks)
                aligned[row] = further[row, PLAIN] = View(view.photo, landmarks)
            mirrored = replace(aligned[row], mirrored=True)
            if as_references or occlusion != NONE or acquisition.views.mirror_probes:
                further[row, MIRROR] = mirrored
            if as_references and occlusion == NONE:
                for place, kind in enumerate(acquisition.views.occluded, FIRST_OCCLUDED):
                    further[row, place] = occluded_view(mirrored, kind)

        taken = np.zeros((len(views), FIRST_OCCLUDED + len(acquisition.views.occluded)), bool)
        runs: list[tuple[Any, Features]] = [(np.s_[:, PLAIN], first)] if shared else []
        if further:
            described = self.embed(list(further.values()), acquisition.features)
            runs.append((tuple(np.transpose(list(further))), described))
        features = {
            name: np.zeros((*taken.shape, runs[0][1][name].shape[1]), np.float32)
            for name in acquisition.features
        }
        for places, run in runs:
            taken[places] = True
            for name, array in features.items():
                array[places] = run[name]
        looks = np.array([look_of(view.crop(LOOK_FRAME)) for view in aligned])
        return Captures(
            features, taken, conditions, looks, np.array([v.landmarks for v in aligned])
        )


def make_templates(
    captures: Captures, views: Views, project: Callable[[Features], Floats], scorer: Scorer
) -> tuple[Templates, Templates]:
    """Each face as a probe, and as a reference if it was captured as one.

    A reference's first view is the mean of the face and its mirror image. Each further view adds
    an occluded copy to that, unless the face is occluded already.
    """
    seen = project({name: array[captures.taken] for name, array in captures.features.items()})
    vectors = np.zeros((*captures.taken.shape, seen.shape[1]), np.float32)
    vectors[captures.taken] = unit(seen)
    both = unit(vectors[:, :FIRST_OCCLUDED].sum(axis=1, keepdims=True))
    mirrored = (worn(captures.conditions) > 0) | views.mirror_probes
    probes = np.where(mirrored[:, None, None], both, vectors[:, :MIRROR])
    references = np.concatenate([both, both + vectors[:, FIRST_OCCLUDED:]], axis=1)
    return (
        scorer.templates(probes, captures.conditions, captures.looks),
        scorer.templates(references, captures.conditions, captures.looks),
    )
