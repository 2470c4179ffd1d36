"""Linear projections behind one interface: `METHODS[name].fit(rows, labels)`.

DSLFDA follows Wang, Ruan and An, "Face Recognition Using Double Sparse Local Fisher Discriminant
Analysis", Mathematical Problems in Engineering, 2015. Samples are rows here.
"""

from core.methods.subspace.base import Method, Subspace
from core.methods.subspace.dense import LDA, LFDA, LPP, PCA
from core.methods.subspace.sparse import DSLFDA, SparseLDA

__all__ = ["DSLFDA", "LDA", "LFDA", "LPP", "METHODS", "PCA", "Method", "SparseLDA", "Subspace"]

METHODS: dict[str, Method] = {
    "pca": PCA(),
    "lda": LDA(),
    "lpp": LPP(),
    "lfda": LFDA(),
    "slda": SparseLDA(),
    "dslfda": DSLFDA(),
}
