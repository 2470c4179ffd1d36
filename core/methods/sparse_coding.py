"""Sparse coding over a gallery and occlusion atoms (eq. 16), and class residuals (eq. 17)."""

from dataclasses import dataclass

import numpy as np

from core.arrays import Floats, Ints

FEW = 48
"""In a dictionary of at most this many atoms, the search starts from all that could be used."""


def lasso(gram: Floats, correlations: Floats, penalties: Floats | float) -> Floats:
    """The x that minimises |y - x D|^2 / 2 + sum_j penalties_j |x_j|, given D D' and D y.

    This is the feature-sign search of Lee, Battle, Raina and Ng (2006). It solves exactly on a
    growing set of atoms, which for a handful of non-zeros takes a handful of tiny linear systems.
    """
    size = len(correlations)
    code, signs = np.zeros(size), np.zeros(size)
    pull = correlations.astype(np.float64)  # the squared error's downhill slope
    # Atoms may depend on each other, as when one photo is enrolled twice. Above the Gram matrix's
    # own rounding, a ridge keeps every system positive definite.
    ridge = float(np.finfo(gram.dtype).eps) ** (2 / 3)
    if size <= FEW:
        signs = np.copysign(abs(pull) > penalties, pull)
    for _ in range(20 * size):
        shifted = correlations - penalties * signs
        while len(active := signs.nonzero()[0]):
            system = gram.take(active, 0).take(active, 1).astype(np.float64)
            system.flat[:: len(active) + 1] += ridge
            target = np.linalg.solve(system, shifted[active])
            crossing = (target * signs[active] < 0).nonzero()[0]
            if not len(crossing):
                code[active] = target
                break
            # Go as far as the first coefficients that reach zero, and drop those atoms.
            if (start := code[active])[crossing].all():
                reach = start[crossing] / (start[crossing] - target[crossing])
                code[active] = start + reach.min() * (target - start)
                crossing = crossing[reach.argmin()]
            else:
                crossing = crossing[start[crossing] == 0]
            code[active[crossing]] = signs[active[crossing]] = 0
        pull = correlations - code[active] @ gram[active]
        excess = abs(pull) - penalties
        excess[active] = 0
        if excess[entering := excess.argmax()] <= 1e-7:
            break
        signs[entering] = np.sign(pull[entering])
    return code


@dataclass(frozen=True, eq=False)
class SparseCode:
    """A probe as a sparse combination of gallery atoms and occlusion atoms."""

    gallery: Floats
    """(n, d): the basic dictionary."""
    coefficients: Floats
    """(n,): beta."""
    occlusion: Floats
    """(p,): the coefficients of the extended dictionary."""
    uncovered: Floats
    """(d,): the probe less what the occlusion atoms explain."""

    def residuals(self, classes: Ints) -> Floats:
        """Eq. 17 for each class 0..max, given the class of each gallery atom."""
        explained = np.zeros((classes.max() + 1, len(self.uncovered)))
        used = self.coefficients.nonzero()[0]
        np.add.at(explained, classes[used], self.coefficients[used, None] * self.gallery[used])
        return np.asarray(np.linalg.norm(self.uncovered - explained, axis=1))


def sparse_code(
    probe: Floats, gallery: Floats, atoms: Floats, penalty: float, atom_penalty: float | None = None
) -> SparseCode:
    """Solve eq. 16, in which `penalty` is lambda. Rows of `gallery` and `atoms` have unit length.

    The occlusion atoms may have a penalty of their own.
    """
    dictionary = np.vstack([gallery, atoms])
    penalties = np.full(len(dictionary), penalty if atom_penalty is None else atom_penalty)
    penalties[: len(gallery)] = penalty
    code = lasso(dictionary @ dictionary.T, dictionary @ probe, penalties / 2)
    coefficients, occlusion = code[: len(gallery)], code[len(gallery) :]
    return SparseCode(gallery, coefficients, occlusion, probe - occlusion @ atoms)
