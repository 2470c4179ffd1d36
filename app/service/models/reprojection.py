"""Makes a stored face's template under another model, for a change of model or an import."""

from contextlib import suppress
from dataclasses import dataclass

from app.gallery.queries.models import NO_CROP
from app.gallery.queries.templates import vector_bytes
from core.errors import ImageError
from core.pipeline.engine import Engine


@dataclass(frozen=True)
class StoredTemplate:
    model_id: str
    vector: bytes
    template: bytes


@dataclass(frozen=True)
class Reprojected:
    vector: bytes
    template: bytes
    cleaned_crop: bytes | None = None
    """The crop with a bystander blanked out, if it showed one."""


def reproject(engine: Engine, crop: bytes | None, old: StoredTemplate | None) -> Reprojected | str:
    """Returns a new template from the crop, or the old one if compatible, or why neither works."""
    reason = NO_CROP
    if crop is not None:
        reason = "its crop is damaged"
        with suppress(ImageError):
            if new := engine.enrol_crop(crop):
                cleaned = None if new.crop == crop else new.crop
                return Reprojected(vector_bytes(new.search_vector), new.template, cleaned)
            reason = "the new model finds no face in its crop"
    if old and old.model_id in engine.model.compatible_ids:
        return Reprojected(old.vector, old.template)
    return reason
