"""The page at /docs. Its addresses are relative, so it also works under a proxy's sub-path."""

from fastapi import APIRouter, Request
from fastapi.openapi.docs import get_swagger_ui_html
from fastapi.responses import HTMLResponse

STATIC_FILES = "static-offline-docs"

router = APIRouter(include_in_schema=False)


@router.get("/docs")
async def get_docs(request: Request) -> HTMLResponse:
    return get_swagger_ui_html(
        openapi_url="openapi.json",
        title=f"{request.app.title} API",
        swagger_js_url=f"{STATIC_FILES}/swagger-ui-bundle.js",
        swagger_css_url=f"{STATIC_FILES}/swagger-ui.css",
        swagger_favicon_url=f"{STATIC_FILES}/favicon.png",
        swagger_ui_parameters={"validatorUrl": None},  # it would call its makers' validator
    )
