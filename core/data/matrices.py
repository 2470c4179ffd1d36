"""Faces of 32 by 32 pixels in MATLAB files, as Deng Cai publishes ORL, Yale and PIE."""

from pathlib import Path

import numpy as np
from scipy.io import loadmat

from core.arrays import Floats, Ints
from core.errors import DataError

SIDE = 32


def read_matrix(path: Path) -> tuple[Floats, Ints]:
    """Returns the faces as (n, 1024) grey levels in row-major order, and their people's numbers."""
    try:
        content = loadmat(path)
        labels = content["gnd"].ravel().astype(int)
        faces = np.asarray_chkfinite(content["fea"], np.float64).reshape(len(labels), SIDE, SIDE)
    except Exception as error:  # scipy raises a dozen types on damaged input
        raise DataError(
            f"{path} is not a MATLAB file (version 7 or older) with a row of {SIDE}x{SIDE} pixels "
            "for each face in `fea`, and its person in `gnd`."
        ) from error
    return faces.transpose(0, 2, 1).reshape(len(labels), -1), labels  # MATLAB is column-major
