"""Directions in pixel space, shown as images."""

from collections.abc import Mapping

import numpy as np
from scipy import linalg

from core.arrays import Floats, Pixels
from core.embedding.handcrafted import PAPER, THUMBNAIL
from core.errors import DataError
from core.evaluation.paper.feature_rows import FeatureRows
from core.evaluation.paper.splits import Occlusions
from core.evaluation.reports.report import Pictures, Report
from core.images.align import grey
from core.model.model import Model

SHOWN = 10


def occlusion_pictures(described: FeatureRows, occlusions: Occlusions) -> list[Pictures]:
    """The KED paper's Fig. 2: the occlusion model for a linear kernel on pixels."""
    rows = {}
    for kind, pairs in occlusions.items():
        crops = np.array([[grey(described.view(s).crop(PAPER)) for s in pair] for pair in pairs])
        differences = np.subtract(crops[:, 0], crops[:, 1], dtype=np.float32)
        left, _, atoms = linalg.svd(differences.reshape(len(pairs), -1), full_matrices=False)
        atoms *= np.where(left.sum(axis=0) < 0, -1, 1)[:, None]  # from clear towards occluded
        rows[kind] = [_grey(atom.reshape(crops.shape[2:])) for atom in atoms[:SHOWN]]
    note = "The principal components of occluded less clear crops, the strongest first."
    return [Pictures("Occlusion atoms", rows, note)] if rows else []


def projection_pictures(bases: Mapping[str, Floats], count: int = SHOWN) -> Pictures:
    """Draws the first directions of each (pixels, directions) basis as `THUMBNAIL` images."""
    shape = THUMBNAIL.height, THUMBNAIL.width
    rows = {
        name: [_coloured(direction.reshape(shape)) for direction in basis.T[:count]]
        for name, basis in bases.items()
    }
    note = "The first directions. Red loadings are positive, blue negative, and white exactly zero."
    return Pictures("Projections", rows, note)


def model_report(model: Model) -> Report:
    """The projections of a model that is linear in the feature `pixels`."""
    features = model.acquisition.features
    for feature, term in zip(features, model.projection.maps, strict=True):
        if feature == "pixels" and term.basis is None:
            zeros = f"{np.mean(term.coefficients == 0):.1%}"
            pictures = projection_pictures({model.id: term.coefficients}, model.dimension)
            return Report("Projections", {**model.notes, "zero loadings": zeros}, [pictures])
    raise DataError(
        f"This model's features ({', '.join(features)}) cannot be shown as images. "
        "Train one with --feature pixels --projection dslfda."
    )


def _scaled(loadings: Floats) -> Floats:
    return loadings / max(float(np.abs(loadings).max()), 1e-30)


def _grey(loadings: Floats) -> Pixels:
    return np.asarray(np.round(127.5 + 127.5 * _scaled(loadings)), np.uint8)


def _coloured(loadings: Floats) -> Pixels:
    ink = np.where(loadings[..., None] > 0, (178, 24, 43), (33, 102, 172))
    strength = np.where(loadings == 0, 0, 0.15 + 0.85 * np.abs(_scaled(loadings)))
    return np.asarray(np.round(255 + strength[..., None] * (ink - 255)), np.uint8)
