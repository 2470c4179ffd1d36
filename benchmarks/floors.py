"""The least time that each stage could take: its unavoidable work, at this core's best rates."""

import math
import socket
import time
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace
from statistics import mean

import cv2
import numpy as np
import onnx

from core.arrays import Floats, Pixels
from core.detection.search import NetworkSearch
from core.detection.yunet import YuNet
from core.images.decode import open_photo
from core.networks.onnx_graphs import GraphBuilder
from core.networks.runtime import Runtime
from core.networks.sface_graph import float_graph, read_sface
from core.networks.weights import OWN_EMBEDDER, SFACE, YUNET
from core.networks.yunet_graph import yunet_graph
from core.pipeline.engine import Engine
from core.scoring.conditions import NONE
from core.scoring.thresholds import SHORTLIST

_SIDE, _WIDTH, _LAYERS = 24, 256, 32
"""A stack of 1x1 convolutions that fits a core's cache."""


@dataclass(frozen=True)
class Rates:
    """What one core does in a second."""

    float_multiply_adds: float
    byte_multiply_adds: float
    bytes_read: float

    @classmethod
    def measure(cls) -> "Rates":
        work, memory = _LAYERS * (_SIDE * _WIDTH) ** 2, np.ones(2**28, np.uint8)
        return cls(
            work / _best_seconds(_convolutions(in_bytes=False)),
            work / _best_seconds(_convolutions(in_bytes=True)),
            memory.nbytes / _best_seconds(memory.max),
        )


def floors(
    engine: Engine, runtime: Runtime, rates: Rates, photos: Sequence[bytes], enrolled: int
) -> dict[str, float]:
    """Mean milliseconds a photo, for the `neural` model, with the scans and views that it makes."""
    pixels, faces, views = _work_done(engine, YuNet.open(runtime), photos)
    model, floats = engine.model, rates.float_multiply_adds
    yunet = _multiply_adds(yunet_graph(runtime.locate(YUNET)), [1, 1, 256, 3 * 256]) / 256**2
    sface = _multiply_adds(float_graph(read_sface(runtime.locate(SFACE))))
    own = _multiply_adds(OWN_EMBEDDER.path.read_bytes())
    projection = sum(term.coefficients.size for term in model.projection.maps)
    seconds = {
        "decode": mean(_entropy_decoding(photo) for photo in photos),
        "detect": pixels * yunet / floats,
        "embed": views * sface / rates.byte_multiply_adds + faces * own / floats,
        "project": (views * projection + faces * model.scorer.background.size) / floats,
        "shortlist": enrolled * model.dimension * 4 / rates.bytes_read,
        "match": faces * (3 * SHORTLIST * model.dimension + model.scorer.background.size) / floats,
        "HTTP and key": _loopback(round(mean(map(len, photos)))),
    }
    return {stage: 1000 * s for stage, s in (seconds | {"request": sum(seconds.values())}).items()}


def _work_done(engine: Engine, yunet: YuNet, photos: Sequence[bytes]) -> tuple[float, float, float]:
    """The pixels scanned, the faces found and the views embedded, each as a mean of the photos."""
    scanned = []

    def counted(images: Pixels) -> Floats:
        scanned.append(images.size // 3)
        return yunet.run(images)

    engine = replace(engine, detector=NetworkSearch(YuNet(counted)))
    seen = [one for p in map(open_photo, photos) for one in engine.assess(p, engine.detect(p))]
    views = sum(1 if one.occlusion.kind == NONE else 2 for one in seen)
    return sum(scanned) / len(photos), len(seen) / len(photos), views / len(photos)


def _multiply_adds(graph: bytes, shape: Sequence[int] = ()) -> int:
    """Of a graph's convolutions and matrix products. `shape` is its input's, where that is open."""
    model = onnx.load_from_string(graph)
    for dimension, size in zip(
        model.graph.input[0].type.tensor_type.shape.dim, shape, strict=False
    ):
        dimension.dim_value = size
    inferred = onnx.shape_inference.infer_shapes(model, data_prop=True).graph
    shapes = {tensor.name: list(tensor.dims) for tensor in inferred.initializer}
    for value in (*inferred.value_info, *inferred.output):
        shapes[value.name] = [one.dim_value for one in value.type.tensor_type.shape.dim]
    total = 0
    for node in inferred.node:
        if node.op_type in ("Conv", "MatMul"):
            weights = shapes[node.input[1]]
            terms = math.prod(weights[1:]) if node.op_type == "Conv" else weights[-2]
            total += terms * math.prod(shapes[node.output[0]])
    return total


def _convolutions(in_bytes: bool) -> Callable[[], object]:
    shape = [1, _SIDE, _SIDE, _WIDTH] if in_bytes else [1, _WIDTH, _SIDE, _SIDE]
    image: Pixels | Floats = np.ones(shape, np.uint8) if in_bytes else np.ones(shape, np.float32)
    graph, x = GraphBuilder(image.dtype, [*shape]), "image"
    weights, scale = np.eye(_WIDTH)[:, :, None, None], (np.array(1.0), np.array(0, np.uint8))
    for _ in range(_LAYERS):
        if in_bytes:
            filters = (weights.astype(np.int8), np.array(1.0), np.array(0, np.int8))
            inputs = (x, *scale, *filters, *scale)
            x = graph.add("QLinearConv", *inputs, domain="com.microsoft", channels_last=1)
        else:
            x = graph.add("Conv", x, weights)
    session = Runtime().session(graph.serialised([graph.add("Cast", x, to=onnx.TensorProto.FLOAT)]))
    return lambda: session.run(None, {"image": image})


def _entropy_decoding(photo: bytes) -> float:
    """All of a JPEG's Huffman codes must be read, even for the smallest picture that it gives."""
    data = np.frombuffer(photo, np.uint8)
    return _best_seconds(lambda: cv2.imdecode(data, cv2.IMREAD_REDUCED_GRAYSCALE_8), tries=2)


def _loopback(size: int) -> float:
    """Sending that many bytes over TCP to another thread."""
    with (
        socket.create_server(("127.0.0.1", 0)) as listener,
        socket.create_connection(listener.getsockname()) as sender,
        listener.accept()[0] as receiver,
        ThreadPoolExecutor(1) as pool,
    ):

        def send() -> None:
            pool.submit(sender.sendall, bytes(size))
            receiver.recv(size, socket.MSG_WAITALL)

        return _best_seconds(send)


def _best_seconds(work: Callable[[], object], tries: int = 20) -> float:
    def timed() -> float:
        began = time.perf_counter()
        work()
        return time.perf_counter() - began

    return min(timed() for _ in range(tries))
