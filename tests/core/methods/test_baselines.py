import numpy as np
import pytest

from core.arrays import unit
from core.methods.baselines import Dictionary, nearest_neighbour, variations
from core.methods.sparse_coding import sparse_code


@pytest.mark.parametrize("penalty", [0.001, 0.1])
@pytest.mark.parametrize(("faces", "atoms"), [(12, 0), (60, 5)])
def test_batches_give_the_residuals_of_the_exact_solver(penalty, faces, atoms):
    rng = np.random.default_rng(0)
    gallery, extension, probes = (unit(rng.normal(size=(n, 25))) for n in (faces, atoms, 6))
    classes = rng.permutation(faces) % 6
    exact = [sparse_code(probe, gallery, extension, penalty) for probe in probes]
    dictionary = Dictionary.of(gallery, classes, extension)

    def objective(codes):
        error = probes - codes @ np.vstack([gallery, extension])
        return np.square(error).sum() + penalty * np.abs(codes).sum()

    least = objective(np.array([[*code.coefficients, *code.occlusion] for code in exact]))
    assert objective(dictionary.codes(probes, penalty)) == pytest.approx(least, rel=0.01)
    residuals = np.array([code.residuals(classes) for code in exact])
    assert np.abs(1 - dictionary.scores(probes, penalty) - residuals).mean() < 0.02


def test_an_atom_for_the_cover_keeps_it_from_naming_someone_who_wears_it():
    first, second, cover = np.eye(3)
    gallery, probe = np.array([first, second + 3 * cover]), (first + 2 * cover)[None]

    def named(extension):
        return Dictionary.of(gallery, np.arange(2), extension).scores(probe, 0.01).argmax()

    assert nearest_neighbour(probe, gallery, np.arange(2)).argmax() == 1
    assert named(gallery[:0]) == 1
    assert named(cover[None]) == 0


def test_a_class_scores_by_its_nearest_sample():
    gallery = np.array([[1.0, 0], [0, 2], [3, 4]])
    scores = nearest_neighbour(np.array([[0.0, 5]]), gallery, np.array([1, 0, 1]))
    np.testing.assert_allclose(scores, [[1, 0.8]])


def test_variations_are_differences_from_the_class_mean():
    samples = np.array([[1.0], [9], [3]])
    np.testing.assert_allclose(variations(samples, np.array([7, 2, 7])), [[-1], [1]])
