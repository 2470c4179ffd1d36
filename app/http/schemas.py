"""The bases of requests and answers, and the shape of a photo in a request."""

import base64
from typing import Annotated, ClassVar

from pydantic import BaseModel, BeforeValidator, ConfigDict, WithJsonSchema

_FROM_URL_SAFE = bytes.maketrans(b"-_", b"+/")


class Answer(BaseModel):
    model_config = ConfigDict(from_attributes=True, use_attribute_docstrings=True)


class RequestModel(BaseModel):
    # A misspelt `collection` or rate must not pass for the default.
    model_config = ConfigDict(extra="forbid", use_attribute_docstrings=True)


def photo_bytes(value: object) -> object:
    """The bytes of a form's file, or of JSON's base64.

    That may be standard or URL-safe, padded or not, and bare or a `data:` URL.
    """
    if not isinstance(value, str):
        return value
    if value.startswith("data:"):
        value = value.partition(",")[2]
    try:
        digits = value.encode("ascii").translate(_FROM_URL_SAFE, delete=b" \t\r\n")
        return base64.b64decode(digits + b"=" * (-len(digits) % 4), validate=True)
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
