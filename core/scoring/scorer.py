"""The KED classifier: raw scores of a probe against enrolled faces."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from core.arrays import Floats, Ints, unit
from core.methods.sparse_coding import sparse_code
from core.scoring.conditions import FIRST_OCCLUSION
from core.scoring.template import Templates

CODED_FACES = 8
CODED_BACKGROUND = 4
"""Further atoms hardly ever get a coefficient, and would only slow the solver."""


@dataclass(frozen=True)
class Weights:
    penalty: float = 0.5
    """Lambda of eq. 16."""
    atom_penalty: float = 0.2
    """The same for occlusion atoms."""
    residual: float = 0.5
    """How much the class residual counts beside the similarity."""
    crowding: float = 0.3
    """How much of each side's crowding is taken off."""
    neighbours: int = 50
    """Crowding is the mean similarity to this many of the nearest background atoms."""


@dataclass(frozen=True, eq=False)
class Scorer:
    atoms: Mapping[str, Floats]
    """The extended dictionary: (count, dimension) unit atoms for each kind of cover."""
    background: Floats
    """(count, dimension) unit atoms, each the mean of several people."""
    twins: int
    """The first this many kinds of cover have a view of their own in each template."""
    kinship: float
    """A similarity that two enrolled faces hardly reach unless they are one person."""
    weights: Weights

    def signatures(self, vectors: Floats, conditions: Floats) -> Templates:
        """From (n, views, dimension) vectors of any length."""
        vectors = unit(vectors)
        alike = vectors.reshape(-1, vectors.shape[2]) @ self.background.T
        count = min(self.weights.neighbours, len(self.background))
        crowding = np.partition(alike, -count, axis=1)[:, -count:].mean(axis=1)
        return Templates(vectors, crowding.reshape(vectors.shape[:2]), conditions)

    def view_for(self, conditions: Floats) -> Ints:
        """Which view of a template each probe is compared with: the twin that wears its cover."""
        strengths = conditions[:, FIRST_OCCLUSION - 1 : FIRST_OCCLUSION + self.twins].copy()
        strengths[:, 0] = 0.5
        return np.asarray(strengths.argmax(axis=1))

    def similarities(self, probes: Templates, gallery: Templates) -> Floats:
        """(probes, gallery): the scores without sparse coding, which are cheap for every pair."""
        views = self.view_for(probes.conditions)
        scores = np.empty((len(probes), len(gallery)), np.float32)
        for view in np.unique(views):
            rows = views == view
            crowding = probes.crowding[rows, :1] + gallery.crowding[:, view]
            alike = probes.vectors[rows, 0] @ gallery.vectors[:, view].T
            scores[rows] = alike - self.weights.crowding * crowding
        return scores

    def scores(self, probe: Templates, gallery: Templates, subjects: Ints) -> tuple[Floats, Ints]:
        """One probe's score against each face, and the class that each face was coded in.

        The probe is coded over its nearest faces, background atoms and occlusion atoms (eq. 16).
        A face scores by its similarity to what the occlusion atoms leave, and by how much of
        that its class explains (eq. 17).
        """
        (view,) = self.view_for(probe.conditions)
        vector, faces = probe.vectors[0, 0], gallery.vectors[:, view]
        coded = np.argsort(faces @ -vector, kind="stable")[:CODED_FACES]
        rivals = self.background[np.argsort(self.background @ -vector)[:CODED_BACKGROUND]]
        code = sparse_code(
            vector,
            np.concatenate([faces[coded], rivals]),
            self._occlusion_atoms,
            self.weights.penalty,
            self.weights.atom_penalty,
        )
        classes = self._classes(gallery, subjects, coded)
        residuals = code.residuals(np.append(classes[coded], np.full(len(rivals), len(coded))))
        length = max(float(np.linalg.norm(code.uncovered)), 1e-6)
        explained = 1 - residuals / length
        explained[len(coded)] = 0
        alike = faces @ code.uncovered / length
        # Under another name than its class, a face gets no more than it could explain alone.
        alone = 1 - np.sqrt(1 - np.clip(alike**2 - (self.weights.penalty / 2) ** 2, 0, 1))
        own = subjects == subjects[coded.take(classes, mode="clip")]
        credit = np.where(own, explained[classes], np.minimum(explained[classes], alone))
        crowding = probe.crowding[0, 0] + gallery.crowding[:, view]
        return alike + self.weights.residual * credit - self.weights.crowding * crowding, classes

    def _classes(self, gallery: Templates, subjects: Ints, coded: Ints) -> Ints:
        """For each face, the first coded face of the same person, or `len(coded)` for none.

        One person under two names makes one class. As two, each would explain half the probe.
        """
        plain = gallery.vectors[:, 0]
        same = (subjects[:, None] == subjects[coded]) | (plain @ plain[coded].T >= self.kinship)
        return np.where(same.any(axis=1), same.argmax(axis=1), len(coded))

    @cached_property
    def _occlusion_atoms(self) -> Floats:
        return np.concatenate([self.background[:0], *self.atoms.values()])
