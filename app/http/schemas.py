"""The bases of requests and answers, and the shape of a photo in a request."""

import base64
from typing import Annotated, ClassVar

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, WithJsonSchema


class Answer(BaseModel):
    model_config = ConfigDict(from_attributes=True, use_attribute_docstrings=True)


class RequestModel(BaseModel):
    # A misspelt `collection` or rate must not pass for the default.
    model_config = ConfigDict(extra="forbid", use_attribute_docstrings=True)


class Box(Answer):
    """In pixels of the photo as a viewer shows it."""

    x: float = Field(examples=[168.4])
    y: float = Field(examples=[104.9])
    width: float = Field(examples=[186.2])
    height: float = Field(examples=[231.7])


def photo_bytes(value: object) -> object:
    """The bytes of a form's file, or of JSON's base64, bare or as a `data:` URL."""
    if not isinstance(value, str):
        return value
    if value.startswith("data:"):
        value = value.partition(",")[2]
    try:
        return base64.b64decode("".join(value.split()), validate=True)
    except ValueError:
        raise ValueError("send the photo's bytes in base64; kedface fetches no URL") from None


Photo = Annotated[
    bytes,
    BeforeValidator(photo_bytes),
    WithJsonSchema({"type": "string", "contentEncoding": "base64"}),
]


class UploadModel(BaseModel):
    """A request that carries photos, as a form or as JSON."""

    photo_fields: ClassVar[tuple[str, ...]]
    """The fields that hold a photo. The limit on the body grows with their number."""


class PhotoRequest(RequestModel, UploadModel):
    photo_fields: ClassVar[tuple[str, ...]] = ("image",)

    image: Photo
    """A JPEG, PNG, HEIC, AVIF, WebP, TIFF, BMP, GIF or PGM photo."""
