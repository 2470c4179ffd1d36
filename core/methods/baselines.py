"""The classifiers of the paper's comparisons, for many probes against a whole gallery.

SRC, ESRC and KED differ only in their extended dictionary: none, every variation seen in training
(eq. 4), or a few occlusion atoms. At the paper's lambda a code has hundreds of non-zeros, so these
use a solver made for that, where the service's shortlists use `core.methods.sparse_coding`.
"""

from dataclasses import dataclass

import numpy as np
from scipy import linalg, sparse

from core.arrays import Floats, Ints, unit
from core.methods.admm import Lassos

TOLERANCE = 0.002
"""Coding stops when `_STEPS` more steps change the objective by less than this share."""

_STEPS = 10
_MOST_ROUNDS = 100
_BATCH = 128


def nearest_neighbour(probes: Floats, gallery: Floats, classes: Ints) -> Floats:
    """(probes, classes): the cosine to each class's nearest sample."""
    return best_of_class(unit(probes) @ unit(gallery).T, classes)


def best_of_class(scores: Floats, classes: Ints) -> Floats:
    """From a column for each sample to one for each class. Classes are 0, 1, ... with no gap."""
    order = np.argsort(classes)
    starts = np.flatnonzero(np.diff(classes[order], prepend=-1))
    return np.maximum.reduceat(scores[:, order], starts, axis=1)


def variations(samples: Floats, classes: Ints) -> Floats:
    """Eq. 4: each sample less the mean of its class, for classes of two or more."""
    _, classes, sizes = np.unique(classes, return_inverse=True, return_counts=True)
    sums = _members(classes).T @ samples
    differences = samples - sums[classes] / sizes[classes, None]
    return np.asarray(differences[sizes[classes] > 1], samples.dtype)


@dataclass(frozen=True, eq=False)
class Dictionary:
    """A gallery and an extended dictionary, factorised once for all probes."""

    gallery: Floats
    classes: Ints
    extension: Floats
    factors: tuple[Floats, Floats, Floats]
    """The singular value decomposition of all atoms."""

    @classmethod
    def of(cls, gallery: Floats, classes: Ints, extension: Floats) -> "Dictionary":
        gallery, extension = unit(gallery), unit(extension)
        factors = linalg.svd(np.vstack([gallery, extension]), full_matrices=False)
        return cls(gallery, classes, extension, factors)

    def codes(self, probes: Floats, penalty: float) -> Floats:
        """Eq. 16 for unit probes, as (probes, atoms). `penalty` is lambda."""
        left, strengths, right = self.factors
        codes: Floats = np.zeros((len(left), len(probes)), left.dtype)
        lassos = Lassos(left, strengths**2, 0, penalty / 2, 40 * penalty, codes)
        reachable, objective = right @ probes.T, np.inf
        for _ in range(_MOST_ROUNDS):
            codes = lassos.advance(strengths[:, None] * reachable, _STEPS)
            error = np.square(reachable - strengths[:, None] * (left.T @ codes)).sum()
            before, objective = objective, error + penalty * np.abs(codes).sum()
            if abs(before - objective) <= TOLERANCE * objective:
                break
        return codes.T

    def scores(self, probes: Floats, penalty: float) -> Floats:
        """(probes, classes): one less the residual of eq. 17."""
        members = _members(self.classes)
        first, second = (members @ members.T).nonzero()
        within = sparse.csr_array(((self.gallery @ self.gallery.T)[first, second], (first, second)))
        scores = []
        for batch in np.array_split(unit(probes), -(-len(probes) // _BATCH)):
            own, shared = np.hsplit(self.codes(batch, penalty), [len(self.gallery)])
            rest = batch - shared @ self.extension
            gains = (own * (2 * rest @ self.gallery.T - own @ within)) @ members
            scores.append(1 - np.sqrt(np.maximum(np.vecdot(rest, rest)[:, None] - gains, 0)))
        return np.vstack(scores)


def _members(classes: Ints) -> sparse.csr_array:
    return sparse.csr_array((np.ones(len(classes), np.float32), (np.arange(len(classes)), classes)))
