"""The occlusion model (eq. 7-11) and the extended dictionary made from it (eq. 12-14)."""

import numpy as np

from core.arrays import Floats
from core.methods.kda import Features, Projection


def occlusion_model(
    projection: Projection, occluded: Features, clear: Features, count: int
) -> Floats:
    """The leading kernel principal components of phi(occluded_i) - phi(clear_i).

    Returns (pairs, at most `count`) coefficients of those differences, scaled so that each
    component has unit length in feature space.
    """
    k = projection.kernel
    mixed = k(occluded, clear)
    gram = k(occluded, occluded) - mixed - mixed.T + k(clear, clear)  # eq. 11, and 23 with a plus
    values, vectors = np.linalg.eigh(gram.astype(np.float64))  # eq. 10
    leading = np.flatnonzero(values > max(values[-1], 0) * 1e-7)[::-1][:count]
    components = vectors[:, leading] / np.sqrt(values[leading])
    # An eigenvector's sign is arbitrary; point each component from clear towards occluded.
    return np.asarray(components * np.where(components.sum(axis=0) < 0, -1, 1))


def occlusion_atoms(
    projection: Projection, occluded: Features, clear: Features, count: int
) -> Floats:
    """The occlusion model projected by KDA, as (at most `count`, dimension): eq. 12 and 14.

    A component is a combination of mapped samples, so it is projected by projecting those. The
    projection's centring cancels in the differences.
    """
    components = occlusion_model(projection, occluded, clear, count)
    return components.T @ (projection(occluded) - projection(clear))
