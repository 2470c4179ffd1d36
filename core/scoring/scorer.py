"""The KED scorer: raw scores of probes against a gallery, by sparse coding."""

import math
import statistics
from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from core.arrays import Floats, Ints, lengths, unit
from core.images.look import LOOK_LENGTH
from core.methods.sparse_coding import Solver, exact_codes
from core.scoring.conditions import FIRST_OCCLUSION, worn
from core.scoring.template import Templates

NOT_CODED = -1
"""The class of a gallery face whose person has no face in the dictionary."""

_MOST_NAMES = 3
"""Up to this many subjects who are all alike are taken for one person under several names."""
_SAME_PHOTO = 0.92
"""A similarity that only copies of one photo reach."""
_CHANCE_SHARE = 1 / 3
"""The share of `same_person` that strangers reach merely because both are near one probe."""
_COMMON_HEADROOM = 1.25
"""What the subjects have in common varies from pair to pair, so it counts this many times."""


@dataclass(frozen=True)
class ScorerSettings:
    """The defaults are the shipped ones; docs/papers.md says where each came from."""

    penalty: float = 0.5
    """Lambda of eq. 16, for faces and background atoms."""
    atom_penalty: float = 0.2
    """The same for occlusion atoms."""
    similarity_weight: float = 1.0
    residual_weight: float = 0.5
    cohort_weight: float = 0.3
    neighbours: int = 50
    """A cohort mean is the mean similarity to this many of the nearest background atoms."""
    coded_faces: int | None = 8
    """How many of the nearest faces are in the dictionary; None for all, with all the background.

    Further ones hardly ever get a coefficient, and would only slow the solver.
    """
    coded_background: int = 4

    @classmethod
    def of_paper(cls, penalty: float) -> "ScorerSettings":
        """The paper's settings: the score is the class residual alone, over the whole gallery."""
        return cls(penalty, penalty, 0, 1, 0, coded_faces=None)


@dataclass(frozen=True, eq=False)
class Scorer:
    atoms: Mapping[str, Floats]
    """The extended dictionary: (count, dimension) unit atoms for each kind of occlusion."""
    background: Floats
    """(count, dimension) unit atoms that stand for people who are not in the gallery."""
    settings: ScorerSettings = field(default_factory=ScorerSettings)
    same_person: float = math.inf
    """A similarity that two enrolled faces hardly reach unless they are one person's."""
    solver: Solver = exact_codes

    def templates(
        self, vectors: Floats, conditions: Floats | None = None, looks: Floats | None = None
    ) -> Templates:
        """Templates of (n, views, dimension) vectors. By default: clear faces, with no look."""
        vectors = unit(vectors)
        nearest = np.sort(vectors @ self.background.T)[..., -self.settings.neighbours :]
        return Templates(
            vectors,
            nearest.sum(axis=2) / max(nearest.shape[2], 1),
            np.zeros((len(vectors), FIRST_OCCLUSION)) if conditions is None else conditions,
            np.full((len(vectors), LOOK_LENGTH), np.nan) if looks is None else looks,
        )

    def similarities(self, probes: Templates, gallery: Templates) -> Floats:
        """(probes, gallery): the scores without sparse coding, which are cheap for every pair."""
        views = worn(probes.conditions, gallery.vectors.shape[1] - 1)
        scores = np.empty((len(probes), len(gallery)), np.float32)
        for view in np.unique(views):
            rows = views == view
            cohort = probes.cohort_means[rows, :1] + gallery.cohort_means[:, view]
            cosines = probes.vectors[rows, 0] @ gallery.vectors[:, view].T
            scores[rows] = cosines - self.settings.cohort_weight * cohort
        return scores

    def scores(self, probes: Templates, gallery: Templates, subjects: Ints) -> tuple[Floats, Ints]:
        """The score of each probe against each face, and the class that the face was coded in.

        Both are (probes, gallery). A probe y is compared with each face's view g_i for its own
        occlusion. It is coded over faces G, background atoms B and occlusion atoms A (eq. 16):

            b, c, a = argmin |y - bG - cB - aA|^2 + penalty |b, c|_1 + atom_penalty |a|_1

        With z = y - aA, the probe less its occlusion, and b_k the coefficients of class k alone:

            score_i = similarity_weight * cos(z, g_i)
                    + residual_weight * (1 - |z - b_k G| / |z|)         eq. 17, k the class of i
                    - cohort_weight * (cohort mean of y + cohort mean of g_i)

        The residual is a share of |z|, or else a stranger would score for wearing a mask. A class
        is a subject, together with any other subject whose faces show the same person.
        """
        views = worn(probes.conditions, gallery.vectors.shape[1] - 1)
        if len(probes) == 1 or (self.settings.coded_faces is None and not views.any()):
            return self._scores(probes, gallery, views[0], subjects)
        parts = (self._scores(probes[i : i + 1], gallery, v, subjects) for i, v in enumerate(views))
        scores, classes = zip(*parts, strict=True)
        return np.vstack(scores), np.vstack(classes)

    def _scores(
        self, probes: Templates, gallery: Templates, view: int, subjects: Ints
    ) -> tuple[Floats, Ints]:
        """As `scores`, for probes that are all coded over the same dictionary."""
        settings, atoms = self.settings, self._occlusion_atoms
        vectors, faces = probes.vectors[:, 0], gallery.vectors[:, view]
        coded, background = np.arange(len(faces)), self.background
        if settings.coded_faces is not None:
            (probe,) = vectors
            coded = np.argsort(-(faces @ probe), kind="stable")[: settings.coded_faces]
            background = background[np.argsort(-(background @ probe))[: settings.coded_background]]
        dictionary = np.concatenate([faces[coded], background, atoms])
        first_atom = len(dictionary) - len(atoms)
        penalties = np.array([settings.penalty] * first_atom + [settings.atom_penalty] * len(atoms))
        codes = self.solver(vectors, dictionary, penalties)

        unoccluded = vectors - codes[:, first_atom:] @ atoms
        length = np.maximum(lengths(unoccluded), 1e-6)
        cosines = unoccluded.astype(faces.dtype) @ faces.T / length
        classes = self._classes(gallery.vectors[:, 0], subjects, coded)
        explained = _explained(
            codes[:, : len(coded)] / length, cosines[:, coded], faces[coded], classes[coded]
        )[:, classes] * (classes != NOT_CODED)
        # A face that joined another subject's class gets at most what it alone would explain.
        alone = 1 - np.sqrt(1 - (cosines**2 - (settings.penalty / 2) ** 2).clip(0, 1))
        own = subjects == subjects[coded[classes]]
        scores = (
            settings.similarity_weight * cosines
            + settings.residual_weight * np.where(own, explained, np.minimum(explained, alone))
            - settings.cohort_weight * (probes.cohort_means[:, :1] + gallery.cohort_means[:, view])
        )
        return scores, classes[None].repeat(len(scores), axis=0)

    def _classes(self, faces: Floats, subjects: Ints, coded: Ints) -> Ints:
        """Each face's class: the position in `coded` of its person's first face, or `NOT_CODED`.

        One person under two names makes one class. As two, each would explain half the probe.
        """
        same = subjects[:, None] == subjects[coded]
        if math.isfinite(self.same_person):
            cosines = faces @ faces[coded].T
            same |= cosines >= self._same_person_among(cosines[coded], subjects[coded])
        return np.where(same.any(axis=1), same.argmax(axis=1), NOT_CODED)

    def _same_person_among(self, cosines: Floats, subjects: Ints) -> float:
        """The similarity that makes two faces one person's, given the coded faces' cosines.

        It is `same_person`, raised by whatever most of these subjects have in common beyond
        chance, such as a camera: that is no evidence that two of them are one person.
        """
        common = 0.0
        if len(set(subjects.tolist())) > _MOST_NAMES:
            typical = statistics.median(cosines[subjects[:, None] != subjects].tolist())
            by_chance = _CHANCE_SHARE * self.same_person
            common = max(typical - by_chance, 0) / (1 - by_chance)
        return min(_COMMON_HEADROOM * common + (1 - common) * self.same_person, _SAME_PHOTO)

    @cached_property
    def _occlusion_atoms(self) -> Floats:
        return np.concatenate([self.background[:0], *self.atoms.values()])


def _explained(coefficients: Floats, cosines: Floats, faces: Floats, classes: Ints) -> Floats:
    """The share 1 - |z - b_k G| of each unit probe z that class k explains, in column k.

    It needs only the cosines z G', since |z - b_k G|^2 = 1 - b_k (2 z G' - b_k G G')'.
    """
    members = (classes[:, None] == np.arange(len(classes))).astype(faces.dtype)
    within_class = (faces @ faces.T) * (classes[:, None] == classes)
    gains = (coefficients * (2 * cosines - coefficients @ within_class)) @ members
    return np.asarray(1 - np.sqrt(np.maximum(1 - gains, 0)))
