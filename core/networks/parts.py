"""The exchangeable parts of the pipeline, detectors and embedders, as a model file names them."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Generic, TypeVar

from core.errors import DataError, WeightsError
from core.networks.runtime import Runtime
from core.networks.weights import PackagedFile, WeightsFile

T = TypeVar("T")


@dataclass(frozen=True)
class Part:
    name: str
    """Its key in `DETECTORS` or `EMBEDDERS`."""
    sha256: str | None = None
    """The hash of its weights, if it has any."""
    options: Mapping[str, str | int | float] = field(default_factory=dict)
    """Whatever else changes its output."""
    path: str | None = None
    """Where its weights were in training, if they are the user's own."""


@dataclass(frozen=True)
class Entry(Generic[T]):
    open: Callable[[Runtime, Part], T]
    weights: WeightsFile | PackagedFile | None = None


@dataclass(frozen=True)
class Registry(Generic[T]):
    noun: str
    entries: Mapping[str, Entry[T]]

    def part(self, name: str) -> Part:
        """The named part, with the weights that this release has for it."""
        weights = self._entry(name).weights
        return Part(name, weights.sha256 if weights else None)

    def open(self, part: Part, runtime: Runtime) -> T:
        """Raises `WeightsError` unless the very weights that `part` names can be had."""
        entry = self._entry(part.name)
        if entry.weights and entry.weights.sha256 != part.sha256:
            raise WeightsError(
                f"The model was trained with other weights for the {self.noun} {part.name} than "
                "this release has. Use the release that trained it, or train it again."
            )
        return entry.open(runtime, part)

    def _entry(self, name: str) -> Entry[T]:
        if name not in self.entries:
            known = ", ".join(self.entries)
            raise DataError(f"There is no {self.noun} named {name!r}. Choose from: {known}.")
        return self.entries[name]
