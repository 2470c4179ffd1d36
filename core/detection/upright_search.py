"""The search for a live camera, which can do with less than `search`: another frame comes soon."""

from dataclasses import dataclass

from core.detection.close_up import WORTH_A_LOOK, confirm
from core.detection.detector import Face, Network
from core.detection.proposals import distinct, largest_first, moved, whole_view
from core.detection.search import COARSE_SIDE
from core.images.decode import Photo

MOST_FACES = 30
"""Of more, the most confident are taken."""

_HINT, _MOST_HINTS = 0.35, 3
"""Small and dim faces get little more confidence than this. Only a thorough look confirms them."""
_LARGE = 200
"""The width from which a face is sought in the coarse scan too."""


@dataclass(frozen=True)
class UprightSearch:
    """A `Detector` of roughly upright faces, which scans a photo at the size that it has."""

    network: Network

    def detect(self, photo: Photo) -> list[Face]:
        small, to_photo = whole_view(photo, COARSE_SIDE / max(photo.width, photo.height), 0)
        coarse = (moved(face, to_photo) for face in self.network(small, WORTH_A_LOOK))
        proposals = self.network(photo.pixels(), _HINT)
        proposals += [face for face in coarse if face.box.width > _LARGE]
        proposals = distinct(proposals)[:MOST_FACES]
        likely = sum(face.confidence >= WORTH_A_LOOK for face in proposals)
        faces = (
            confirm(self.network, photo, proposal, thorough=rank >= likely)
            for rank, proposal in enumerate(proposals[: likely + _MOST_HINTS])
        )
        return largest_first(distinct(filter(None, faces)), photo)
