"""The plain-Python geometry against NumPy's linear algebra."""

import numpy as np
import pytest

from core.images.geometry import (
    corners,
    inverse,
    reframed,
    resize,
    rotation,
    shift,
    similarity,
    transform,
)


@pytest.mark.parametrize("seed", range(20))
def test_a_transform_is_inverted_recovered_from_points_and_reframed(seed):
    rng = np.random.default_rng(seed)
    matrix = (
        shift(*rng.normal(0, 99, 2)) @ rotation(rng.uniform(0, 360)) @ resize(rng.uniform(0.1, 5))
    )
    points = rng.normal(0, 50, (5, 2))
    np.testing.assert_allclose(similarity(points, transform(matrix, points)), matrix, atol=1e-9)

    matrix = matrix @ np.diag([rng.choice([-1, 1]), 1, 1])
    np.testing.assert_allclose(inverse(matrix), np.linalg.inv(matrix), atol=1e-9)
    framed, width, height = reframed(matrix, 640, 480, border=3)
    outline = transform(framed, corners(640, 480))
    np.testing.assert_allclose(outline.min(axis=0), 2.5)
    np.testing.assert_allclose(outline.max(axis=0), [width - 3.5, height - 3.5], atol=0.5)
