"""Any face network in an ONNX file: one image in, one vector out."""

import math
from collections.abc import Sequence
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any, Literal

import numpy as np

from core.arrays import Floats, unit
from core.embedding.embedder import EMBEDDING
from core.errors import DataError, KedfaceError
from core.images.align import FACE, Frame
from core.images.geometry import resize, shift, transform
from core.images.view import View
from core.networks.parts import Part
from core.networks.runtime import Runtime
from core.networks.weights import WeightsFile, sha256_of

_INPUT_TYPES = {
    "tensor(float)": np.float32,
    "tensor(float16)": np.float16,
    "tensor(double)": np.float64,
    "tensor(uint8)": np.uint8,
}


@dataclass(frozen=True)
class Convention:
    """How a network wants its image: as (pixel - mean) / std. The defaults are ArcFace's."""

    colour_order: Literal["rgb", "bgr"] = "rgb"
    mean: float = 127.5
    std: float = 127.5
    size: int | None = None
    """The image's side in pixels. By default it is the one that the file fixes, or else 112."""

    def part(self, path: Path) -> Part:
        """What a model file records of the network at `path`."""
        try:
            sha256 = sha256_of(path)
        except OSError as error:
            raise DataError(f"Cannot read the network {path}: {error.strerror}.") from error
        options = {name: value for name, value in asdict(self).items() if value is not None}
        return Part("onnx", sha256, options, str(path.absolute()))


@dataclass(frozen=True, eq=False)
class OnnxNetwork:
    session: Any
    convention: Convention
    frame: Frame
    channels_first: bool
    output: int
    """Which of the graph's outputs is the embedding."""

    @classmethod
    def open(cls, runtime: Runtime, part: Part) -> "OnnxNetwork":
        """Raises `DataError` for a file that is no embedding network."""
        if not (part.path and part.sha256):
            raise DataError("Name the network's file with --network.")
        name = Path(part.path.replace("\\", "/")).name
        path = runtime.locate(WeightsFile(name, part.sha256, last_seen=Path(part.path)))
        convention = Convention(**part.options)  # type: ignore[arg-type]
        try:
            # From bytes, so that the graph cannot name other files to be read.
            session: Any = runtime.session(path.read_bytes())
            frame, channels_first = _input_layout(session, convention)
            network = cls(session, convention, frame, channels_first, 0)
            outputs = network._run(np.zeros((frame.height, frame.width, 3)))
            return cls(session, convention, frame, channels_first, _embedding_among(outputs))
        except _NoEmbeddingNetworkError as error:
            raise DataError(f"{name} is no face embedding network: {error}") from None
        except KedfaceError:
            raise
        except Exception as error:  # onnxruntime's errors share no base class
            raise DataError(f"{name} is no ONNX network that can be run here: {error}") from error

    def __call__(self, views: Sequence[View]) -> dict[str, Floats]:
        """Runs the network once for each view, since many files fix the batch size at one."""
        vectors = [self._run(view.crop(self.frame))[self.output].ravel() for view in views]
        return {EMBEDDING: unit(np.nan_to_num(np.array(vectors, np.float32), posinf=0, neginf=0))}

    def _run(self, rgb: np.typing.NDArray[Any]) -> list[Floats]:
        (expected,), convention = self.session.get_inputs(), self.convention
        image = rgb[..., ::-1] if convention.colour_order == "bgr" else rgb
        dtype = _INPUT_TYPES[expected.type]
        if dtype is not np.uint8:
            image = (image - np.float32(convention.mean)) / np.float32(convention.std)
        batch = (image.transpose(2, 0, 1) if self.channels_first else image)[None]
        return list(self.session.run(None, {expected.name: np.ascontiguousarray(batch, dtype)}))


class _NoEmbeddingNetworkError(Exception):
    pass


def _input_layout(session: Any, convention: Convention) -> tuple[Frame, bool]:
    """The crop that the network takes, and whether its channels come before its rows."""
    inputs = session.get_inputs()
    shape = [side if isinstance(side, int) else None for side in inputs[0].shape] if inputs else []
    if len(inputs) != 1 or len(shape) != 4 or inputs[0].type not in _INPUT_TYPES:
        found = ", ".join(f"{one.type} {one.shape}" for one in inputs) or "nothing"
        raise _NoEmbeddingNetworkError(f"it should take one image, and takes {found}.")
    channels_first = shape[3] != 3
    if channels_first and shape[1] not in (3, None):
        raise _NoEmbeddingNetworkError(f"it should take three colours, and takes {shape}.")
    fixed = shape[2:] if channels_first else shape[1:3]
    height, width = (side or convention.size or FACE.height for side in fixed)
    if convention.size not in (None, height):
        raise DataError(f"The network takes {width}x{height} pixels, not {convention.size}.")
    if (width, height) == (FACE.width, FACE.height):
        return FACE, channels_first
    scale = height / FACE.height
    to_input = shift((width - FACE.width * scale) / 2, 0) @ resize(scale)
    return Frame(width, height, transform(to_input, FACE.landmarks)), channels_first


def _embedding_among(outputs: Sequence[Floats]) -> int:
    """The index of the embedding. Some networks also output a single number, such as its norm."""
    shapes = [np.shape(output) for output in outputs]
    arrays = [index for index, shape in enumerate(shapes) if math.prod(shape) > 1]
    if len(arrays) != 1 or not 8 <= math.prod(shapes[arrays[0]]) == max(shapes[arrays[0]]):
        found = ", ".join(str(list(shape)) for shape in shapes)
        raise _NoEmbeddingNetworkError(f"it should give one vector, and gives {found}.")
    return arrays[0]
