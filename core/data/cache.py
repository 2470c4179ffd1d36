"""A disk cache of per-photo results that are slow to compute."""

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
    """Entries are keyed by a photo's content, so an edited photo is computed again."""

    folder: Path

    def get(self, recipe: str, photo: bytes, compute: Callable[[], Arrays]) -> Arrays:
        """Returns `compute()`, cached. `recipe` must name all its inputs besides the photo."""
        name = hashlib.sha256(f"{_RELEASE}\0{recipe}\0".encode() + photo).hexdigest()
        path = self.folder / name[:2] / f"{name[2:40]}.npz"
        # An entry that is absent or damaged is made again.
        with suppress(OSError, ValueError, EOFError, BadZipFile), path.open("rb") as file:
            return dict(np.load(file, allow_pickle=False))
        arrays = compute()
        try:
            path.parent.mkdir(parents=True, exist_ok=True)
            # Only its owner can read a temporary file, which suits biometric data.
            with tempfile.NamedTemporaryFile(dir=path.parent, delete=False) as partial:
                np.savez(partial, allow_pickle=False, **arrays)
            Path(partial.name).replace(path)
        except OSError as error:
            raise DataError(
                f"Cannot write the cache in {self.folder}: {error.strerror}."
            ) from error
        return arrays
