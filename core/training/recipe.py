"""The choices that training is given."""

from dataclasses import dataclass, field

from core.arrays import Floats
from core.errors import DataError
from core.methods.kernels import Kernel, Linear
from core.model.file import KERNELS
from core.pipelines import Pipeline
from core.scoring.scorer import Weights

MIN_PEOPLE = 5
"""Whatever goes into a model file in the shape of a face is a mean over this many people."""


@dataclass(frozen=True)
class Term:
    """One kernel of the ensemble, and the feature that it compares."""

    feature: str
    kernel: str = "linear"

    @classmethod
    def parse(cls, text: str) -> "Term":
        """From `feature:kernel`, or `feature` for the linear kernel."""
        feature, _, kernel = text.strip().lower().partition(":")
        if kernel and kernel not in KERNELS:
            raise DataError(f"There is no kernel {kernel!r}. Choose from: {', '.join(KERNELS)}.")
        return cls(feature, kernel or "linear")

    def kernel_for(self, samples: Floats) -> Kernel:
        return Linear() if self.kernel == "linear" else KERNELS[self.kernel].scaled_to(samples)

    def __str__(self) -> str:
        return f"{self.feature}:{self.kernel}"


@dataclass(frozen=True)
class Recipe:
    pipeline: Pipeline
    terms: tuple[Term, ...]
    kernel_weights: tuple[float, ...] | None = None
    """One for each term. Without them they are learned in turn with the projection."""
    projection: str = "kda"
    """Or one of `core.methods.subspace.METHODS`."""
    dimension: int = 128
    shrinkage: float = 1.0
    basis_size: int = 1500
    """The most coordinates that a kernel's feature space is given. It bounds memory."""
    exact_basis: bool = False
    """Whether a kernel's basis may be training samples, and not means over several people."""
    atoms: int = 2
    """For each kind of cover."""
    background: int = 512
    twins: bool = True
    weights: Weights = field(default_factory=Weights)
    prior: float = 0.12
    """What the look that LFW's photos share, a mean cosine of 0.095, would add to a score."""
    floor: float = 0.0
    """See `Calibration` for both."""
    folds: int = 4
    """Calibration scores each of this many groups of people with a model fitted to the others."""
    photos_per_person: int = 6

    @property
    def features(self) -> tuple[str, ...]:
        return tuple(term.feature for term in self.terms)


DEFAULTS: dict[Pipeline, Recipe] = {
    # Learned weights favour the 896 band values more than people left out of training bear out.
    "neural": Recipe("neural", (Term("embedding"), Term("bands")), (0.75, 0.25), shrinkage=3.2),
    "classic": Recipe(
        "classic",
        (Term("folded-lbp-roots"), Term("folded-gabor")),
        dimension=200,
        shrinkage=0.3,
        twins=False,
        floor=0.22,  # how much higher than LFW's the impostors among ORL's people 1 to 30 score
        folds=2,
        photos_per_person=12,
    ),
}
