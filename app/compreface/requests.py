"""The requests of CompreFace's routes. Unknown fields are ignored, as CompreFace does."""

from typing import Annotated, Any, ClassVar

from pydantic import BaseModel, Field, ValidationError, model_validator
from starlette.datastructures import QueryParams

from app.compreface.errors import ComprefaceError, Fault
from app.http.photo_body import photo_body
from app.http.problems import invalid_fields
from app.http.schemas import Photo, UploadModel


class Options(BaseModel):
    limit: int = Field(default=0, ge=0)
    """The most faces to report; 0 for all."""
    det_prob_threshold: float = Field(default=0.8, ge=0, le=1)
    face_plugins: str = ""
    status: bool = False

    @property
    def plugins(self) -> set[str]:
        return {name.strip().lower() for name in self.face_plugins.split(",")}


class OnePhoto(Options, UploadModel):
    photo_fields: ClassVar[tuple[str, ...]] = ("file",)

    file: Photo


class Recognition(OnePhoto):
    prediction_count: int = Field(default=1, ge=1)


class TwoPhotos(Options, UploadModel):
    photo_fields = ("source_image", "target_image")

    source_image: Photo
    target_image: Photo


class Example(UploadModel):
    photo_fields = ("file",)

    file: Photo
    subject: str


class Named(BaseModel):
    subject: str

    @model_validator(mode="before")
    @classmethod
    def _or_a_bare_name(cls, body: object) -> object:
        """Also accepts a bare string as the body, which is what the .NET SDK sends."""
        return {"subject": body} if isinstance(body, str) else body


def _parse(shape: type[UploadModel], fields: dict[str, Any], query: QueryParams) -> UploadModel:
    """Validates the body's fields together with the query's. A blank option takes its default."""
    given = dict(query) | fields
    values = {
        name: given[name]
        for name, field in shape.model_fields.items()
        if name in given and (field.is_required() or given[name] not in ("", b"", None))
    }
    fields.clear()  # base64 text would stay in memory beside its bytes
    try:
        return shape.model_validate(values)
    except ValidationError as error:
        faults = error.errors(include_input=False)
    missing, is_photo = faults[0]["type"] == "missing", faults[0]["loc"][0] in shape.photo_fields
    if missing:
        fault = Fault.NO_FILE if is_photo else Fault.NO_PARAMETER
    else:
        fault = Fault.BAD_FILE if is_photo else Fault.BAD_VALUE
    raise ComprefaceError(fault, str(invalid_fields(faults)))


OnePhotoBody = Annotated[OnePhoto, photo_body(OnePhoto, _parse)]
RecognitionBody = Annotated[Recognition, photo_body(Recognition, _parse)]
TwoPhotosBody = Annotated[TwoPhotos, photo_body(TwoPhotos, _parse)]
ExampleBody = Annotated[Example, photo_body(Example, _parse)]
