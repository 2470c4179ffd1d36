"""The parts of the OpenAPI document that FastAPI cannot see: keys, photo bodies and errors."""

from typing import Any

from fastapi import FastAPI
from pydantic.json_schema import models_json_schema

from app.api.gate import KEYED_PATHS
from app.api.schemas import recognition
from app.api.schemas.common import Problem
from app.api.schemas.recognition import PHOTO_FIELDS, PhotoRequest

DESCRIPTION = """\
Enroll, identify and verify faces. Press **Authorize** and give a key to try the calls here.

There is no liveness check, so a match does not prove that the person is present.
People must consent to being enrolled.
"""
_REF = "#/components/schemas/{model}"
_PHOTO_REQUESTS = (
    recognition.EnrollRequest,
    recognition.IdentifyRequest,
    recognition.VerifyRequest,
    recognition.DetectRequest,
)
_SECURITY = {
    "bearer": {"type": "http", "scheme": "bearer"},
    "api_key": {"type": "apiKey", "in": "header", "name": "X-API-Key"},
}
_REQUEST_ID = {
    "name": "X-Request-Id",
    "in": "header",
    "required": False,
    "schema": {"type": "string"},
    "description": "Your own id for this request, for the log and the audit trail.",
}


def _form_name(shape: type[PhotoRequest]) -> str:
    return shape.__name__.replace("Request", "Form")


def photo_body(shape: type[PhotoRequest], *headers: dict[str, Any]) -> dict[str, Any]:
    """For a route's `openapi_extra`: the same fields as a form or as JSON.

    openapi-python-client writes broken code for two kinds of body and no optional parameter.
    """
    names = {"multipart/form-data": _form_name(shape), "application/json": shape.__name__}
    content = {kind: {"schema": {"$ref": _REF.format(model=name)}} for kind, name in names.items()}
    body = {"required": True, "content": content}
    return {"requestBody": body, "parameters": [*headers, _REQUEST_ID]}


def file_of(media_type: str) -> dict[int | str, dict[str, Any]]:
    """For a route's `responses`: the answer is a file."""
    return {200: {"content": {media_type: {"schema": {"type": "string", "format": "binary"}}}}}


def _as_form(schema: dict[str, Any], title: str) -> dict[str, Any]:
    """A form has files and text, and leaves out what JSON would send as null."""
    properties = {}
    for name, given in schema["properties"].items():
        field = {k: v for k, v in given.items() if k != "anyOf" and v is not None}
        field = given.get("anyOf", [{}])[0] | field
        described = {k: field[k] for k in ("title", "description") if k in field}
        if name in PHOTO_FIELDS:
            field = described | {"type": "string", "format": "binary"}
        elif field["type"] == "object":
            field = described | {"type": "string"}
        if "anyOf" in given and name not in PHOTO_FIELDS:
            field["examples"] = [""]  # or the docs page would fill in and send a made-up value
        properties[name] = field
    return schema | {"title": title, "properties": properties}


def complete_openapi(app: FastAPI) -> None:
    generate = app.openapi

    def completed() -> dict[str, Any]:
        document = generate()
        components = document["components"]
        if "securitySchemes" in components:  # FastAPI keeps the document, and it is done
            return document
        shapes = [(shape, "validation") for shape in (Problem, *_PHOTO_REQUESTS)]
        _, extra = models_json_schema(shapes, ref_template=_REF)  # type: ignore[arg-type]
        schemas = extra["$defs"] | components["schemas"]
        for shape in _PHOTO_REQUESTS:
            schemas[_form_name(shape)] = _as_form(schemas[shape.__name__], _form_name(shape))
        components["schemas"] = dict(sorted(schemas.items()))
        for path, operations in document["paths"].items():
            for operation in operations.values():
                needs_key = path.startswith(KEYED_PATHS)
                operation["security"] = [{name: []} for name in _SECURITY if needs_key]
        components["securitySchemes"] = _SECURITY
        return document

    app.openapi = completed  # type: ignore[method-assign]
