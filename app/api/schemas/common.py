"""Shapes that several routes share."""

import base64
from collections.abc import Mapping, Sequence
from typing import Annotated, Any

from fastapi import Query
from pydantic import AfterValidator, BaseModel, BeforeValidator, Field

from app.gallery.records import DEFAULT_COLLECTION, StoredFace, Subject
from app.http.deps import position
from app.service.people.crops import MOST_ON_A_PAGE, page_size
from app.service.photos.face_description import FaceDescription
from app.service.values import HIGHEST_RATES, LOWEST_RATE, METADATA_BYTES, NAME_LENGTH

Id = Annotated[str, Field(examples=["0b7e3a5c-52d1-4c86-9f0e-6d1f2a8c4e37"])]
ModelId = Annotated[str, Field(description="The id of the model that decided.")]
# The limits are only documented here. The use case checks them, after normalising the text.
_ShortText = Annotated[str, Field(json_schema_extra={"minLength": 1, "maxLength": NAME_LENGTH})]
Name = Annotated[_ShortText, Field(examples=["Grace Hopper"])]
ExternalId = Annotated[_ShortText, Field(examples=["004711"])]
Origin = Annotated[_ShortText, Field(examples=["list"])]
Source = Annotated[_ShortText, Field(examples=["door"])]
CollectionName = Annotated[str, Field(examples=["default"])]
Metadata = Annotated[
    dict[str, Any],
    Field(
        description=f"Any JSON object of up to {METADATA_BYTES} bytes.", examples=[{"badge": 1906}]
    ),
]
Score = Annotated[
    float,
    Field(
        description="From 0 to 1. Two different people score 0.5 once in 10,000 comparisons, "
        "and 0.6 once in a million.",
        examples=[0.7412],
    ),
]
FalseMatchRate = Annotated[float, Field(ge=LOWEST_RATE, le=HIGHEST_RATES["false_match_rate"])]
FalseNameRate = Annotated[float, Field(ge=LOWEST_RATE, le=HIGHEST_RATES["false_name_rate"])]
InlineImage = Annotated[
    str | None,
    BeforeValidator(
        lambda crop: (
            f"data:image/jpeg;base64,{base64.b64encode(crop).decode()}"
            if isinstance(crop, bytes)
            else crop
        )
    ),
    Field(examples=[None]),
]
"""A crop as a `data:` URL."""
NextCursor = Annotated[
    str | None,
    BeforeValidator(lambda number: None if number is None else str(number)),
    Field(description="Pass it as `cursor` for the next page. Null on the last."),
]
CollectionOrDefault = Annotated[str, AfterValidator(lambda name: name or DEFAULT_COLLECTION)]
"""A collection's name in a query, where an empty one means the default collection."""
Images = Annotated[
    bool,
    Query(description=f"Include the crops. A page then has at most {MOST_ON_A_PAGE} items."),
]


class ListQuery(BaseModel):
    """The base of a list's query parameters. Each subclass has a `limit` and a `cursor`."""

    def options(self) -> dict[str, Any]:
        """Returns the parameters as keyword arguments for the use case."""
        options = dict(self)
        options["limit"] = page_size(options["limit"], options.pop("images", False))
        options["cursor"] = position(options["cursor"])
        return options


def with_images(
    records: Sequence[Subject | StoredFace], crops: Mapping[str, bytes]
) -> list[dict[str, Any]]:
    return [vars(record) | {"image": crops.get(record.id)} for record in records]


def file_of(media_type: str) -> dict[int | str, dict[str, Any]]:
    """Returns the entry for a route's `responses` that documents its answer as a file."""
    binary = {} if media_type.startswith("text/") else {"format": "binary"}
    return {200: {"content": {media_type: {"schema": {"type": "string"} | binary}}}}


class Face(FaceDescription):
    """A face as it was found in a photo."""
