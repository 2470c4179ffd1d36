"""The results of finished stages, kept so that a stopped run goes on where it was."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

import numpy as np

from core.data.cache import Arrays


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """Yields a temporary path to write, which replaces `path` once the block has succeeded."""
    path.parent.mkdir(parents=True, exist_ok=True)
    partial = path.with_name(f"partial-{path.name}")
    yield partial
    partial.replace(path)


def cached(path: Path, make: Callable[[], Arrays]) -> Arrays:
    """The arrays in the .npz file `path`, which `make` fills the first time."""
    if not path.exists():
        arrays = make()
        with replacing(path) as partial:
            np.savez(partial, allow_pickle=False, **arrays)
        return arrays
    with np.load(path) as stored:
        return dict(stored)
