"""Information-theoretic metric learning (Davis, Kulis, Jain, Sra and Dhillon, 2007)."""

import numpy as np
from scipy.linalg import blas

from core.arrays import Bools, Floats


def learn_metric(
    differences: Floats, same: Bools, bounds: tuple[float, float], slack: float, sweeps: int = 10
) -> Floats:
    """The matrix A nearest the identity, in LogDet divergence, that sorts the pairs.

    For each row v of `differences`, v' A v should be at most `bounds[0]` where `same` and at
    least `bounds[1]` elsewhere. `slack` is what it costs to move a pair's bound: the paper's gamma.
    """
    metric = np.eye(differences.shape[1], order="F")
    signs = np.where(same, 1.0, -1.0).tolist()
    inverse_bounds = (1 / np.where(same, *bounds)).tolist()
    duals = [0.0] * len(same)
    order = np.random.default_rng(0).permutation(np.flatnonzero(differences.any(axis=1))).tolist()
    differences = differences.astype(np.float64)
    for pair in order * sweeps:  # one Bregman projection each
        stretched = metric @ differences[pair]
        distance = float(stretched @ differences[pair])
        wanted = signs[pair] * slack / (slack + 1) * (1 / distance - inverse_bounds[pair])
        if step := min(duals[pair], wanted):
            duals[pair] -= step
            step *= signs[pair]
            inverse_bounds[pair] += step / slack
            gain = step / (1 - step * distance)
            metric = blas.dger(gain, stretched, stretched, a=metric, overwrite_a=True)
    return metric


def distances(differences: Floats, metric: Floats) -> Floats:
    """v' A v for each row v."""
    return np.asarray(np.vecdot(differences @ metric, differences))
