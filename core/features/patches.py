"""Square pieces of a face around its landmarks, at several scales.

Pieces that follow the landmarks show the same parts of a face when it turns or smiles, which the
cells of a fixed grid do not (Chen, Cao, Wen and Sun, 2013).
"""

from collections.abc import Sequence

import cv2
import numpy as np

from core.arrays import Floats
from core.features.view import View
from core.vision.align import FACE, grey
from core.vision.geometry import resize, transform
from core.vision.landmarks import mirrored

_SURROUNDINGS = FACE.widened(24, 1.2)


def patches(view: View, scales: Sequence[float], side: int) -> Floats:
    """(scales x 5, side, side) in grey. At a scale of one, a pixel is that of `align.FACE`."""
    crop = grey(view.crop(_SURROUNDINGS)).astype(np.float32)
    points = transform(_SURROUNDINGS.from_photo(view.landmarks), view.landmarks)
    if view.mirrored:
        points = mirrored(points, _SURROUNDINGS.width)
    pieces = []
    for scale in scales:
        factor = scale / 1.2
        smooth = crop if factor >= 1 else cv2.GaussianBlur(crop, (0, 0), 0.45 / factor)
        level = cv2.resize(smooth, None, fx=factor, fy=factor)
        centres = transform(resize(factor), points).tolist()
        pieces += [cv2.getRectSubPix(level, (side, side), centre) for centre in centres]
    return np.array(pieces, np.float32)
