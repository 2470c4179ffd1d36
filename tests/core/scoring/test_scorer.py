"""The scorer against its formula, written out slowly with scikit-learn's solver."""

from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.linear_model import Lasso

from core.arrays import unit
from core.methods.baselines import nearest_neighbour
from core.methods.sparse_coding import BatchSolver
from core.scoring.scorer import Scorer, ScorerSettings

PAPER = ScorerSettings.of_paper(0.01)


def plain_scores(scorer, probe, faces, subjects):
    settings, atoms = scorer.settings, np.vstack(list(scorer.atoms.values()))
    coded, background = list(range(len(faces))), list(scorer.background)
    if settings.coded_faces:
        coded = sorted(coded, key=lambda i: -faces[i] @ probe)[: settings.coded_faces]
        background = sorted(background, key=lambda b: -b @ probe)[: settings.coded_background]
    ratio = settings.penalty / settings.atom_penalty  # a longer atom pays less for the same effect
    dictionary = np.vstack([faces[coded], *background, ratio * atoms])
    lasso = Lasso(settings.penalty / 2 / len(probe), fit_intercept=False, tol=1e-10, max_iter=10**5)
    code = lasso.fit(dictionary.T, probe).coef_
    z = probe - code[-len(atoms) :] @ (ratio * atoms)

    def cohort_mean(vector):
        return np.mean(sorted(scorer.background @ vector)[-settings.neighbours :])

    scores = []
    for face, subject in zip(faces, subjects, strict=True):
        own = sum(code[k] * faces[i] for k, i in enumerate(coded) if subjects[i] == subject)
        scores.append(
            settings.similarity_weight * face @ z / np.linalg.norm(z)
            + settings.residual_weight * (1 - np.linalg.norm(z - own) / np.linalg.norm(z))
            - settings.cohort_weight * (cohort_mean(probe) + cohort_mean(face))
        )
    return scores


def made_up(seed, settings, faces=20):
    rng = np.random.default_rng(seed)
    gallery, background, atoms = (unit(rng.normal(size=(n, 48))) for n in (faces, 12, 3))
    noise = rng.normal(size=(3, 48)) / 12
    probes = unit(gallery[:3] + 0.5 * gallery[5:8] + rng.uniform(0, 1) * atoms[0] + noise)
    scorer = Scorer({"mask": atoms}, background, replace(settings, neighbours=5))
    return scorer, probes, gallery, np.arange(faces) % 7


@pytest.mark.parametrize("settings", [ScorerSettings(), PAPER], ids=["shipped", "paper"])
@given(seed=st.integers(0, 10**6))
def test_scores_are_those_of_the_formula(settings, seed):
    scorer, probes, faces, subjects = made_up(seed, settings)
    found, _ = scorer.scores(*(scorer.templates(v[:, None]) for v in (probes, faces)), subjects)
    expected = [plain_scores(scorer, probe, faces, subjects) for probe in probes]
    np.testing.assert_allclose(found, expected, atol=1e-4)


@pytest.mark.parametrize("penalty", [0.001, 0.1])
@pytest.mark.parametrize("faces", [12, 60])
def test_the_batch_solver_gives_the_exact_scores(penalty, faces):
    exact, probes, gallery, subjects = made_up(0, ScorerSettings.of_paper(penalty), faces)
    templates = [exact.templates(vectors[:, None]) for vectors in (probes, gallery)]
    batch, _ = replace(exact, solver=BatchSolver()).scores(*templates, subjects)
    assert np.abs(batch - exact.scores(*templates, subjects)[0]).mean() < 0.02


def test_an_occlusion_atom_keeps_a_mask_from_naming_someone_who_wears_it():
    first, second, mask = np.eye(3)
    gallery, probe = np.array([first, second + 3 * mask]), (first + 2 * mask)[None]

    def named(atoms):
        scorer = Scorer(atoms, gallery[:0], PAPER)
        templates = (scorer.templates(vectors[:, None]) for vectors in (probe, gallery))
        return scorer.scores(*templates, np.arange(2))[0].argmax()

    assert nearest_neighbour(probe, gallery, np.arange(2)).argmax() == 1
    assert (named({}), named({"mask": mask[None]})) == (1, 0)
