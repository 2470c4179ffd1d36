"""Calls on a running service. One connection may be shared between threads."""

import threading
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import httpx

from app.errors import Code
from core.errors import KedfaceError

Json = dict[str, Any]

PATIENCE_SECONDS = 60
"""How long a call goes on trying a service that is busy or restarting."""

_LOOPBACK = ("localhost", "127.0.0.1", "::1")
_TRY_AGAIN = (429, 502, 503, 504)
# What is wrong with one photo or one name. Any other refusal would meet every call alike.
_ABOUT_THE_PHOTO = (408, 413, 415, 422, 500)
_SHARED_FIELDS = ("collection", "false_match_rate", "false_name_rate")


class PhotoError(KedfaceError):
    """This photo cannot be used, though others may."""

    def __init__(
        self, code: str, detail: str, field: str = "image", faces: Sequence[Json] = ()
    ) -> None:
        super().__init__(detail)
        self.code = code
        self.field = field
        self.faces = faces


class Connection:
    def __init__(self, url: str, key: str | None) -> None:
        key = (key or "").strip()
        if not (key and key.isascii() and key.isprintable()):
            raise KedfaceError(
                "Set KEDFACE_API_KEY to a key. The service shows the first one when it first "
                "starts, and `kedface keys create` makes more."
            )
        try:
            address = httpx.URL(url if "://" in url else f"http://{url}")
        except httpx.InvalidURL as error:
            raise KedfaceError(f"--url: {error}") from None
        self._url = address.copy_with(userinfo=b"")
        self._stopping = threading.Event()
        self._http = httpx.Client(
            base_url=address,
            headers={"X-API-Key": key},
            timeout=httpx.Timeout(120, connect=10),
            trust_env=address.host not in _LOOPBACK,  # no photo takes a detour through a proxy
        )
        status = self._request("GET", "status", patience=0)
        self._max_upload_mb: float = status["max_upload_mb"]

    def read(self, photo: Path) -> bytes:
        """A photo's bytes. A file that the service would refuse for its size is not read."""
        try:
            if not photo.is_file():
                raise PhotoError("unreadable", "There is no such file.")
            if photo.stat().st_size > self._max_upload_mb * 1e6:
                limit = f"The file is over the service's limit of {self._max_upload_mb:g} MB."
                raise PhotoError(Code.TOO_LARGE, limit)
            return photo.read_bytes()
        except OSError as error:
            raise PhotoError("unreadable", f"The file cannot be read: {error.strerror}.") from None

    def call(self, name: str, fields: Mapping[str, object]) -> Json:
        """Posts to /v1/`name`. Bytes go as files, and None is left out. It may be sent twice."""
        files = {k: ("photo", v) for k, v in fields.items() if isinstance(v, bytes)}
        text = {k: str(v) for k, v in fields.items() if k not in files and v is not None}
        return self._request("POST", name, PATIENCE_SECONDS, files=files, data=text)

    def stop_retrying(self) -> None:
        self._stopping.set()

    def close(self) -> None:
        self._http.close()

    def _request(self, method: str, name: str, patience: float, **body: Any) -> Json:
        while True:
            response = None
            try:
                response = self._http.request(method, f"v1/{name}", **body)
            except httpx.TransportError as error:
                if patience <= 0 or self._stopping.is_set():
                    raise KedfaceError(
                        f"Cannot reach kedface at {self._url} ({error}). Start it with "
                        "`kedface serve`, or set KEDFACE_URL to where it runs."
                    ) from None
            if response is not None and not self._worth_repeating(response, patience):
                return self._answer(response)
            asked = response.headers.get("retry-after", "") if response is not None else ""
            pause = int(asked) if asked.isdecimal() else 1
            if response is None or response.status_code != 429:  # a rate limit always passes
                patience -= max(pause, 1)
            self._stopping.wait(pause)

    def _worth_repeating(self, response: httpx.Response, patience: float) -> bool:
        patient = patience > 0 or response.status_code == 429
        return response.status_code in _TRY_AGAIN and patient and not self._stopping.is_set()

    def _answer(self, response: httpx.Response) -> Json:
        kind = response.headers.get("content-type", "").partition(";")[0]
        if response.is_success and kind == "application/json":
            return dict(response.json())
        if kind != "application/problem+json":
            if response.status_code == 413:
                raise PhotoError(Code.TOO_LARGE, "A proxy refused the photo as too large.")
            raise KedfaceError(
                f"{self._url} answered {response.status_code} {response.reason_phrase}, and not "
                "as kedface does. Check KEDFACE_URL."
            )
        problem = response.json()
        detail = problem["detail"].removeprefix("image: ")
        field = problem.get("field", "image")
        if field == "image":
            detail = detail[0].upper() + detail[1:]
        if response.status_code in _ABOUT_THE_PHOTO and field not in _SHARED_FIELDS:
            raise PhotoError(problem["code"], detail, field, problem.get("faces", ()))
        raise KedfaceError(detail)
