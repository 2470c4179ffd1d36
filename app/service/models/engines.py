"""Model files, and the engines that this process has loaded from them."""

import hashlib
import threading
import time
from collections.abc import Collection
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path
from typing import get_args

from app.errors import Code, ServiceError
from app.gallery.database import Database
from app.gallery.queries import models
from app.gallery.records import StoredModel
from app.logs import fields, log
from app.weights import HubRuntime
from core.errors import KedfaceError, WeightsError
from core.model.file import Model, load_model, packaged_model, parse_model
from core.model.model import Pipeline
from core.pipeline.engine import Engine

RETRY_SECONDS = 30


@dataclass(frozen=True)
class ModelFile:
    stored: StoredModel
    data: bytes
    model: Model


def read_model(name_or_path: str) -> ModelFile:
    """Reads a model: `neural`, `embedded`, `classic`, or the path of a trained model's file."""
    packaged = {name: packaged_model(name) for name in get_args(Pipeline)}
    path = packaged.get(name_or_path) or Path(name_or_path).expanduser()
    model = load_model(path)
    return _described(model, path.read_bytes(), "packaged" if name_or_path in packaged else "file")


def model_from(data: bytes, source: str) -> ModelFile:
    return _described(parse_model(data), data, source)


def _described(model: Model, data: bytes, source: str) -> ModelFile:
    digest = hashlib.sha256(data).hexdigest()
    return ModelFile(StoredModel(digest, model.id, model.pipeline, source), data, model)


class Engines:
    """A cache of loaded engines. Callers name the active model, so replicas follow a switch."""

    def __init__(self, runtime: HubRuntime, database: Database) -> None:
        self._runtime = runtime
        self._database = database
        self._loaded: dict[str, Engine] = {}
        self._retry_at: dict[str, float] = {}
        self._loading = threading.Lock()

    def stored_file(self, stored: StoredModel) -> ModelFile:
        with self._database.read() as connection:
            data = models.file(connection, stored.digest)
        return model_from(data, stored.source)

    def open(self, file: ModelFile, *, download: bool = True) -> Engine:
        """Loads a model's engine, once. Raises `WeightsError` if its networks are unavailable."""
        digest, runtime = file.stored.digest, replace(self._runtime, download=download)
        engine = self._loaded.get(digest) or Engine.open(file.model, runtime)
        self._loaded[digest] = engine
        return engine

    def get(self, stored: StoredModel) -> Engine:
        """The engine for a request, which never waits for a download.

        A load that failed is not tried again for a while.
        """
        if engine := self._loaded.get(stored.digest):
            return engine
        with self._loading:
            if engine := self._loaded.get(stored.digest):
                return engine
            if time.monotonic() >= self._retry_at.get(stored.digest, 0):
                try:
                    return self._open_or_download_later(self.stored_file(stored))
                except ServiceError:
                    raise
                except KedfaceError as error:
                    log.error(str(error), extra=fields(model=stored.id))
                    self._retry_at[stored.digest] = time.monotonic() + RETRY_SECONDS
        raise ServiceError(
            Code.MODEL_UNAVAILABLE,
            f"This replica cannot load the model {stored.id}. Its log says what it needs.",
            retry_after=RETRY_SECONDS,
        )

    def _open_or_download_later(self, file: ModelFile) -> Engine:
        def download() -> None:
            with suppress(KedfaceError):  # the next request that needs it logs what is missing
                self.open(file)

        try:
            return self.open(file, download=False)
        except WeightsError:
            threading.Thread(target=download, name="weights-download", daemon=True).start()
            raise

    def keep_only(self, digests: Collection[str]) -> None:
        self._loaded = {d: engine for d, engine in self._loaded.copy().items() if d in digests}
