"""Our own small embedding network, which ships in the package. docs/networks.md describes it."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from core.arrays import Floats
from core.embedding.embedder import outputs_of_bands
from core.images.view import View
from core.networks.runtime import Runtime, Session
from core.networks.weights import OWN_EMBEDDER


@dataclass(frozen=True, eq=False)
class OwnNetwork:
    session: Session

    @classmethod
    def open(cls, runtime: Runtime) -> "OwnNetwork":
        return cls(runtime.session(OWN_EMBEDDER.path))

    def __call__(self, views: Sequence[View]) -> dict[str, Floats]:
        """The embedding, its bands, and as `conditions` a logit for each built-in condition."""
        images = (
            np.ascontiguousarray(v.crop().transpose(2, 0, 1)[None], np.float32) for v in views
        )
        bands, logits = zip(*(self.session.run(None, {"image": x}) for x in images), strict=True)
        return outputs_of_bands(np.array(bands)) | {"conditions": np.array(logits)}
