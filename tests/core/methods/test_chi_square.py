import tracemalloc

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.metrics.pairwise import additive_chi2_kernel

from core.errors import DataError
from core.methods.chi_square import FEW_ROWS, ChiSquareKernel, chi_square


def histograms(count, seed, pixels=100, cells=20):
    rng = np.random.default_rng(seed)
    counts = rng.multinomial(pixels, rng.dirichlet(np.full(59, 0.4), (count, cells)))
    return (counts / pixels).reshape(count, -1).astype(np.float32)


@given(
    rows=st.sampled_from([1, FEW_ROWS, FEW_ROWS + 1, 70]),
    columns=st.sampled_from([1, 50]),
    pixels=st.sampled_from([16, 100, 400]),
    scale=st.sampled_from([1e-3, 1, 100]),
    seed=st.integers(0, 99),
)
def test_the_distance_agrees_with_scikit_learn(rows, columns, pixels, scale, seed):
    a, b = scale * histograms(rows, seed, pixels), scale * histograms(columns, seed + 1, pixels)
    np.testing.assert_allclose(chi_square(a, b), -additive_chi2_kernel(a, b), rtol=2e-3)


def test_the_kernel_is_positive_definite_with_ones_on_its_diagonal():
    samples = histograms(80, 0)
    values = ChiSquareKernel.scaled_to(samples)(samples, samples)
    np.testing.assert_allclose(np.diag(values), 1, atol=1e-5)
    assert np.linalg.eigvalsh(values)[0] > 0


def test_counts_and_shares_give_the_same_kernel():
    shares = histograms(40, 0)
    values = [ChiSquareKernel.scaled_to(x)(x, x) for x in (shares, 100 * shares)]
    np.testing.assert_allclose(*values, atol=1e-5)


@pytest.mark.parametrize("rows", [2, 40])
def test_empty_histograms_are_no_distance_apart(rows):
    empty = np.zeros((rows, 59), np.float32)
    assert not chi_square(empty, empty).any()


def test_negative_features_are_refused():
    with pytest.raises(DataError, match="rbf or linear"):
        chi_square(-histograms(2, 0), histograms(2, 1))


def test_memory_does_not_follow_the_length_of_the_features():
    def peak(repeats):
        a = np.tile(histograms(100, 0), repeats)
        b = a.copy()
        tracemalloc.start()
        chi_square(a, b)
        _, most = tracemalloc.get_traced_memory()
        tracemalloc.stop()
        return most

    assert peak(60) < 1.2 * peak(20)
