"""Slow results for single photos, kept on disk between evaluations."""

import hashlib
import tempfile
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from importlib.metadata import version
from pathlib import Path
from typing import Any
from zipfile import BadZipFile

import numpy as np
from numpy.typing import NDArray

from core.errors import DataError

Arrays = dict[str, NDArray[Any]]

_RELEASE = version("kedface")


@dataclass(frozen=True)
class Cache:
    """Entries go by a photo's content, so an edited photo is never mistaken for its old self."""

    folder: Path

    def get(self, recipe: str, photo: bytes, compute: Callable[[], Arrays]) -> Arrays:
        """What `compute` gives for this photo. `recipe` names all else that it depends on."""
        name = hashlib.sha256(f"{_RELEASE}\0{recipe}\0".encode() + photo).hexdigest()
        path = self.folder / name[:2] / f"{name[2:40]}.npz"
        # An entry that is absent or damaged is made again.
        with suppress(OSError, ValueError, EOFError, BadZipFile), path.open("rb") as file:
            return dict(np.load(file, allow_pickle=False))
        arrays = compute()
        try:
            path.parent.mkdir(parents=True, exist_ok=True)
            # A temporary file is for its owner's eyes only, as biometric data should be.
            with tempfile.NamedTemporaryFile(dir=path.parent, delete=False) as partial:
                np.savez(partial, allow_pickle=False, **arrays)
            Path(partial.name).replace(path)
        except OSError as error:
            raise DataError(
                f"Cannot write the cache in {self.folder}: {error.strerror}."
            ) from error
        return arrays
