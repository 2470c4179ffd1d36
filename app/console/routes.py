"""The console's files, which hold no data and need no key, and its one call of its own."""

from pathlib import Path
from typing import Annotated

from fastapi import APIRouter, Depends, HTTPException, Response
from fastapi.responses import FileResponse

from app.console.preview import preview
from app.http.authentication import authenticate
from app.http.deps import MatchKey, PhotoThreads, TheService
from app.http.photo_body import photo_body
from app.http.schemas import PhotoRequest

FOLDER = Path(__file__).with_name("static")
POLICY = (
    "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; "
    "connect-src 'self'; base-uri 'none'; form-action 'none'; frame-ancestors 'none'; "
    "require-trusted-types-for 'script'; trusted-types 'none'"
)
"""Trusted types with no policy: the browser itself refuses to parse any text as markup."""

# Not from `mimetypes`: Windows may call a script text/plain, which browsers refuse to run.
_TYPES = {
    ".html": "text/html",
    ".css": "text/css",
    ".js": "text/javascript",
    ".svg": "image/svg+xml",
}
_HEADERS = {
    "Content-Security-Policy": POLICY,
    "Cache-Control": "no-cache",  # or an upgrade would mix old modules with new
    "Referrer-Policy": "no-referrer",
    "Cross-Origin-Opener-Policy": "same-origin",
    "Permissions-Policy": "camera=(self), microphone=(), geolocation=()",
}
_FILES = {
    path.relative_to(FOLDER).as_posix(): path for path in FOLDER.rglob("*") if path.suffix in _TYPES
}

router = APIRouter(include_in_schema=False)


@router.api_route("/", methods=["GET", "HEAD"])
async def get_console() -> FileResponse:
    return await get_console_file("index.html")


@router.get("/console/{name:path}")
async def get_console_file(name: str) -> FileResponse:
    if name not in _FILES:
        raise HTTPException(404)
    return FileResponse(_FILES[name], headers=_HEADERS, media_type=_TYPES[_FILES[name].suffix])


@router.post("/console/preview", dependencies=[Depends(authenticate)])
async def preview_photo(
    service: TheService,
    threads: PhotoThreads,
    _: MatchKey,
    asked: Annotated[PhotoRequest, photo_body(PhotoRequest)],
) -> Response:
    shown = await threads.match(preview, service, asked.image)
    size = {"X-Photo-Size": f"{shown.width}x{shown.height}"}
    return Response(shown.jpeg, headers=size, media_type="image/jpeg")
