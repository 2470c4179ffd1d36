"""With a linear kernel, every step of the kernel trick must equal the explicit computation."""

from dataclasses import dataclass

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.linalg import eigh

from core.methods.kda import fit_kda
from core.methods.kernel_space import cluster_centres, feature_space, orthonormal_map
from core.methods.kernels import Linear, Rbf
from core.methods.occlusion_dictionary import occlusion_atoms, occlusion_model

seeds = st.integers(0, 2**31)


@dataclass(frozen=True)
class Dot:
    """A linear kernel that the code cannot recognise as one, so it must use the trick."""

    def __call__(self, a, b):
        return a @ b.T


def classes(seed, people=8, photos=5, dimension=12, noise=0.5):
    rng = np.random.default_rng(seed)
    labels = np.repeat(np.arange(people), photos)
    centres = rng.normal(size=(people, dimension)) + 2
    return centres[labels] + rng.normal(0, noise, (len(labels), dimension)), labels


def explicit_lda(samples, labels, dimension, shrinkage):
    means = np.array([samples[labels == label].mean(axis=0) for label in labels])
    within, between = np.cov((samples - means).T, bias=True), np.cov(means.T, bias=True)
    ridge = shrinkage * samples.var(axis=0).mean() * np.eye(samples.shape[1])
    return eigh(between, within + ridge)[1][:, ::-1][:, :dimension]


def assert_same_up_to_sign(actual, expected, atol=1e-6):
    signs = np.sign((actual * expected).sum(axis=0))
    np.testing.assert_allclose(actual * signs, expected, atol=atol)


def covered_pairs(seed, dimension=12):
    rng = np.random.default_rng([seed, 1])
    clear = rng.normal(size=(20, dimension))
    return clear + rng.normal(size=(20, dimension)) * np.geomspace(3, 0.1, dimension), clear


@pytest.mark.parametrize("kernel", [Dot(), Linear()])
@given(seed=seeds)
def test_linear_kda_is_lda(kernel, seed):
    samples, labels = classes(seed)
    probes = np.random.default_rng(seed).normal(size=(6, 12))
    projection = fit_kda([feature_space(kernel, samples, 100)], [samples], labels, 5, 0.1)
    expected = (probes - samples.mean(axis=0)) @ explicit_lda(samples, labels, 5, 0.1)
    assert_same_up_to_sign(projection([probes]), expected)


@given(seeds)
def test_linear_occlusion_model_and_atoms_are_principal_components(seed):
    samples, labels = classes(seed)
    covered, clear = covered_pairs(seed)
    projection = fit_kda([orthonormal_map(Dot(), samples)], [samples], labels, 5, 0.1)
    components = np.linalg.svd(covered - clear)[2][:3]

    model = occlusion_model(projection, [covered], [clear], 3)
    assert_same_up_to_sign((covered - clear).T @ model, components.T)

    directions = projection([np.eye(12)]) + projection.offset
    assert_same_up_to_sign(directions, explicit_lda(samples, labels, 5, 0.1))
    atoms = occlusion_atoms(projection, [covered], [clear], 3)
    assert_same_up_to_sign(atoms.T, (components @ directions).T)


@given(seeds, st.floats(0.05, 0.95))
def test_mked_with_one_kernel_is_ked(seed, share):
    samples, labels = classes(seed)
    covered, clear = covered_pairs(seed)
    space = feature_space(Rbf.scaled_to(samples), samples, 100)
    ked = fit_kda([space], [samples], labels, 5, 0.1, weights=[1])
    learned = fit_kda([space], [samples], labels, 5, 0.1)
    # Naming the kernel twice doubles the coordinates over which the ridge's variance is averaged.
    twice = fit_kda([space] * 2, [samples] * 2, labels, 5, 0.2, weights=[share, 1 - share])
    atoms = occlusion_atoms(ked, [covered], [clear], 3)
    for mked, copies in ((learned, 1), (twice, 2)):
        assert_same_up_to_sign(mked([covered] * copies), ked([covered]))
        assert_same_up_to_sign(
            occlusion_atoms(mked, [covered] * copies, [clear] * copies, 3), atoms
        )


def test_mked_prefers_the_kernel_that_tells_people_apart():
    samples, labels = classes(0, people=30, photos=10, noise=0.3)
    noise = 100 * np.random.default_rng(1).normal(size=samples.shape)
    spaces = [feature_space(Linear(), features, 100) for features in (samples, noise)]
    weights = np.array(fit_kda(spaces, [samples, noise], labels, 8, 0.5).weights)
    shares = weights * [samples.var(axis=0).sum(), noise.var(axis=0).sum()]
    assert weights.min() >= 0
    assert weights.sum() == pytest.approx(1)
    assert shares[0] > 20 * shares[1]


def test_rbf_kda_separates_rings_on_a_reduced_basis():
    rng = np.random.default_rng(0)
    labels = rng.integers(2, size=1500)
    angles = rng.uniform(0, 2 * np.pi, 1500)
    samples = np.column_stack([np.cos(angles), np.sin(angles)]) * (1 + labels[:, None])
    space = feature_space(Rbf.scaled_to(samples, 1), samples, 40)
    projected = fit_kda([space], [samples], labels, 1, 0.01)([samples])[:, 0]
    assert len(space.basis) <= 40
    assert np.mean((projected > 0) == labels) in (0, 1)


def test_cluster_centres_mix_several_people():
    people = np.repeat(np.arange(20), 6)
    centres = cluster_centres(np.eye(20)[people], people, 20, min_people=5)
    assert centres.max() <= 1 / 5
