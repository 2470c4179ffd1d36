"""A photo as the service sees it, for formats such as HEIC that a browser cannot show."""

from dataclasses import dataclass

from app.service.context import Service
from app.service.models.switching import active_model
from core.detection.detector import Face
from core.images.decode import Photo, encode_jpeg
from core.images.geometry import resize

LONGEST_SIDE = 1600


@dataclass(frozen=True)
class Preview:
    jpeg: bytes
    width: int
    """Of the photo itself, to which boxes refer."""
    height: int


def preview(service: Service, image: bytes) -> Preview:
    engine = service.engines.get(active_model(service))
    return service.photos.examine(engine, image, _reduced)


def _reduced(photo: Photo, _faces: list[Face]) -> Preview:
    scale = min(1, LONGEST_SIDE / max(photo.width, photo.height))
    width, height = (max(1, round(side * scale)) for side in (photo.width, photo.height))
    return Preview(encode_jpeg(photo.warp(resize(scale), width, height)), photo.width, photo.height)
