"""The features that need no network, by the names that commands and model files know them by.

A model file holds only the name, so a feature that has shipped must keep its values.
"""

from collections.abc import Callable

import cv2
import numpy as np

from core.arrays import Floats, unit
from core.features import gabor, lbp
from core.features.patches import patches
from core.features.view import View
from core.vision.align import FACE, Frame, grey
from core.vision.geometry import resize, transform

PAPER = Frame(100, 120, FACE.landmarks + np.array([-6, 0]))
"""The KED paper's crop of 120 by 100."""
THUMBNAIL = Frame(32, 32, transform(resize(1 / 3), FACE.landmarks - np.array([8, 16])))

_GRIDS = ((10, 8), (7, 6), (5, 4))
_SCALES = (1.7, 1.2, 0.85, 0.6)


def grid_lbp(view: View) -> Floats:
    """Histograms on a grid over the paper's crop, at three scales a factor of root two apart."""
    crop = grey(view.crop(PAPER)).astype(np.float32)
    parts = []
    for level, grid in enumerate(_GRIDS):
        factor = 2 ** (-level / 2)
        image = cv2.resize(crop, None, fx=factor, fy=factor, interpolation=cv2.INTER_AREA)
        parts.append(lbp.histograms(np.asarray(image[None], np.float32), *grid))
    return np.concatenate(parts)


def landmark_lbp(view: View) -> Floats:
    """Histograms of 4 by 4 cells around each landmark, at four scales."""
    return lbp.histograms(patches(view, _SCALES, 40 + 2 * lbp.RADIUS), 4, 4)


def landmark_lbp_roots(view: View) -> Floats:
    """An explicit map of the Hellinger kernel: close to chi-square, and it needs no basis."""
    return unit(np.sqrt(landmark_lbp(view)))


def landmark_gabor(view: View) -> Floats:
    """Gabor energy in 6 by 6 cells around each landmark, at four scales."""
    return unit(gabor.energies(patches(view, (1.0, 0.7, 0.5, 0.35), gabor.patch_side(6, 2)), 6))


def pixels(view: View) -> Floats:
    """The face as 32 by 32 grey levels, less their mean and at unit length."""
    levels = grey(view.crop(THUMBNAIL)).astype(np.float32).ravel()
    return unit(levels - levels.mean())


HAND_CRAFTED: dict[str, Callable[[View], Floats]] = {
    "lbp": grid_lbp,
    "landmark-lbp": landmark_lbp,
    "landmark-lbp-roots": landmark_lbp_roots,
    "gabor": landmark_gabor,
    "pixels": pixels,
}
