import numpy as np
from scipy.optimize import minimize

from core.methods.itml import distances, learn_metric


def pairs(count, seed):
    """Photos of one person differ as much as strangers' do, except along the first axis."""
    same = np.arange(count) % 2 == 0
    differences = np.random.default_rng(seed).normal(size=(count, 4))
    differences[same, 0] *= 0.05
    return differences, same


def test_it_minimises_the_objective_of_the_paper():
    (differences, same), bounds, slack = pairs(12, 0), (1.0, 6.0), 0.7

    def objective(metric):
        ratios = distances(differences, metric) / np.where(same, *bounds)
        moved = np.where(same, np.maximum(ratios, 1), np.minimum(ratios, 1))
        divergence = np.trace(metric) - np.linalg.slogdet(metric)[1]
        return divergence + slack * (moved - np.log(moved) - 1).sum()

    root = minimize(lambda x: objective(x.reshape(4, 4) @ x.reshape(4, 4).T), np.eye(4).ravel()).x
    learned = learn_metric(differences, same, bounds, slack, sweeps=200)
    np.testing.assert_allclose(learned, root.reshape(4, 4) @ root.reshape(4, 4).T, atol=1e-3)


def test_it_sorts_new_pairs_better_than_the_euclidean_distance():
    differences, same = pairs(400, 1)

    def sorted_rightly(metric):
        lengths = distances(differences, metric)
        return np.mean((lengths < np.median(lengths)) == same)

    learned = learn_metric(*pairs(200, 0), (1.0, 6.0), 1.0)
    assert sorted_rightly(learned) > sorted_rightly(np.eye(4)) + 0.1


def test_a_photo_paired_with_itself_teaches_nothing():
    learned = learn_metric(np.zeros((2, 3)), np.array([True, False]), (1.0, 2.0), 1.0)
    np.testing.assert_array_equal(learned, np.eye(3))
