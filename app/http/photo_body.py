"""A body with photos as a typed request, whether it comes as a form or as JSON."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, TypeVar

from fastapi import Depends, Request
from pydantic import ValidationError
from starlette.datastructures import QueryParams

from app.errors import invalid
from app.http.problems import invalid_fields
from app.http.schemas import UploadModel
from app.http.state import shared_by

U = TypeVar("U", bound=UploadModel)
Parser = Callable[[type[UploadModel], dict[str, Any], QueryParams], UploadModel]


def parse_strictly(shape: type[U], fields: dict[str, Any], query: QueryParams) -> U:
    """Takes over the fields of a body. Options may also come in the query string."""
    values: dict[str, Any] = {}
    while fields:
        name, value = fields.popitem()
        if value == b"" and name != "image":
            continue  # how a browser's form sends what was left blank
        if isinstance(value, bytes) and name not in shape.photo_fields:
            try:
                value = value.decode()
            except UnicodeDecodeError:
                known = name in shape.model_fields
                hint = (
                    "send text in UTF-8." if known else "no such field. The photo goes in `image`."
                )
                raise invalid(name, hint) from None
        if value is not None:
            values[name] = value
    for name, text in query.multi_items():
        if str(values.setdefault(name, text)) != text:
            raise invalid(name[:80], "it was sent with different values. Send it once.")
    try:
        return shape.model_validate(values)
    except ValidationError as error:
        raise invalid_fields(error.errors(include_input=False)) from None


@dataclass(frozen=True)
class PhotoBody:
    """A dependency that admits the request, and reads its body."""

    shape: type[UploadModel]
    parse: Parser

    async def __call__(self, request: Request) -> UploadModel:
        fields = await shared_by(request).admission.admit(request, self.shape)
        return self.parse(self.shape, fields, request.query_params)


def photo_body(shape: type[UploadModel], parse: Parser = parse_strictly) -> Any:
    """For a route's parameter: `asked: Annotated[Shape, photo_body(Shape)]`.

    Put it after the caller's, so that a key without the role is refused before its body is read.
    """
    return Depends(PhotoBody(shape, parse))
