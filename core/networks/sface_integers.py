"""SFace as a graph that holds bytes from the first layer to the last.

Its sums are exact, so every processor gives the same embedding. The rounding turns that by about
4 degrees from the one in floats; two photos of a person are some 50 degrees apart.
"""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
from onnx import TensorProto

from core.arrays import Floats, Ints
from core.networks.onnx_graphs import GraphBuilder
from core.networks.quantisation import Levels, Scale, round_filters, round_rows
from core.networks.runtime import compares_bytes
from core.networks.sface_graph import BANDS, MID_GREY, SIDE, Layer, SFaceNetwork, on_scaled_inputs

SCALES = Path(__file__).with_name("sface_scales.npz")
"""The scale of each layer's output, from `kedface train-scales`."""

_PIXELS = Scale(np.ones(3), 128)
_RUN = 4
"""The first layer is too narrow for vector units, so it takes this many pixels of a row as one."""
_WIDTH = 512
"""PReLUs work on rows of at least this many values, for the same reason."""
_TAPS = np.indices((3, 3)).reshape(2, -1)
_DISTANCES = np.hypot(*(_TAPS[:, :, None] - _TAPS[:, None, :]))


def load_scales(path: Path = SCALES) -> list[Scale]:
    with np.load(path) as file:
        return [Scale(file[f"arr_{i}"], int(zero)) for i, zero in enumerate(file["zeros"])]


def save_scales(scales: Sequence[Scale], path: Path) -> None:
    with path.open("wb") as file:
        np.savez_compressed(file, *(s.steps for s in scales), zeros=[s.zero for s in scales])


def integer_graph(network: SFaceNetwork, scales: Sequence[Scale]) -> bytes:
    graph = GraphBuilder(np.uint8, [1, SIDE, SIDE, 3])
    x, side, incoming = "image", SIDE, _PIXELS
    for layer, scale in zip(network.layers, scales, strict=True):
        convolve = _first_convolution if incoming is _PIXELS else _convolution
        y = convolve(graph, x, layer, incoming, scale)
        side, incoming = side // layer.stride, scale
        x = _prelu(graph, y, layer.slope, scale)
        x = graph.add("Reshape", x, np.array([1, side, side, -1]))

    rows = graph.add("Reshape", x, np.array([BANDS, -1]))
    bands = []
    for number, weights in enumerate(network.band_weights):
        levels, steps = round_rows((weights * incoming.steps[:, None]).reshape(-1, 128).T)
        row = graph.add("Gather", rows, np.array([number]))
        zeros = np.array(incoming.zero, np.uint8), np.array(0, np.int8)
        inputs = (row, levels.T, np.array(1.0), steps, *zeros, network.band_offsets[number])
        bands.append(graph.add("MatMulIntegerToFloat", *inputs, domain="com.microsoft"))
    return graph.serialised([graph.add("Concat", *bands, axis=0)])


def _first_convolution(
    graph: GraphBuilder, x: str, layer: Layer, incoming: Scale, scale: Scale
) -> str:
    """Adds the first layer, as a convolution that treats each run of `_RUN` pixels as one."""
    weights, outputs = layer.weights, len(layer.weights)
    colours_and_places = np.kron(0.9 + 0.1 * np.eye(3), 0.99**_DISTANCES)
    # Up to 64, so that no two neighbours sum to more than 128: see `round_rows`.
    levels, steps = round_filters(weights.reshape(outputs, -1), colours_and_places, limit=64)
    bias = layer.bias + (incoming.zero - MID_GREY) * weights.sum(axis=(1, 2, 3))

    # With the row moved right by a pixel, a run of outputs reads two runs of inputs and not three.
    margins = np.array([0, 0, 1, 0, 0, 0, _RUN - 1, 0])
    moved = graph.add("Pad", x, margins, np.array(incoming.zero, np.uint8))
    runs = graph.add("Reshape", moved, np.array([1, SIDE, -1, 3 * _RUN]))
    # By pixel of the output's run, output, row, pixel of those two runs, and colour.
    wide = np.zeros((_RUN, outputs, 3, 2 * _RUN, 3), np.int8)
    for pixel in range(_RUN):
        wide[pixel, :, :, pixel : pixel + 3] = levels.reshape(weights.shape).transpose(0, 2, 3, 1)
    filters = wide.reshape(-1, 3, 2, 3 * _RUN).transpose(0, 3, 1, 2)
    gains, offsets = np.tile([steps / scale.steps, np.rint(bias / steps)], _RUN)
    return _node(graph, runs, filters, gains, offsets, incoming, scale, pads=[1, 0, 1, 0])


def _convolution(graph: GraphBuilder, x: str, layer: Layer, incoming: Scale, scale: Scale) -> str:
    rows = on_scaled_inputs(layer.weights, incoming.steps).reshape(len(layer.weights), -1)
    if layer.is_depthwise:  # these are summed in 32 bits on every processor
        levels, steps = round_filters(rows, 0.85**_DISTANCES, limit=127)
    else:
        levels, steps = round_rows(rows)
    filters, offsets = levels.reshape(layer.weights.shape), np.rint(layer.bias / steps)
    return _node(
        graph, x, filters, steps / scale.steps, offsets, incoming, scale, **layer.attributes
    )


def _prelu(graph: GraphBuilder, y: str, slope: Floats, scale: Scale) -> str:
    """onnxruntime has no PReLU of bytes. A 1x1 depthwise convolution gives slope * y."""
    width = max(_WIDTH, len(slope))
    slopes = np.resize(slope, width)
    y = graph.add("Reshape", y, np.array([1, 1, -1, width]))
    signs = np.sign(slopes).astype(np.int8).reshape(-1, 1, 1, 1)
    leak = _node(graph, y, signs, abs(slopes), np.zeros(width), scale, scale, group=width)
    if compares_bytes():
        return graph.add("Max", y, leak)
    in_floats = (graph.add("Cast", one, to=TensorProto.FLOAT) for one in (y, leak))
    return graph.add("Cast", graph.add("Max", *in_floats), to=TensorProto.UINT8)


def _node(
    graph: GraphBuilder,
    x: str,
    filters: Levels,
    gains: Floats,
    offsets: Floats | Ints,
    incoming: Scale,
    scale: Scale,
    **attributes: int | list[int],
) -> str:
    """round(gains * (filters convolved with (x - incoming.zero) + offsets)) + scale.zero"""
    one = np.array(1.0)
    return graph.add(
        "QLinearConv",
        *(x, one, np.array(incoming.zero, np.uint8)),
        *(filters, gains, np.array(0, np.int8)),
        *(one, np.array(scale.zero, np.uint8)),
        offsets.astype(np.int32),
        domain="com.microsoft",
        channels_last=1,
        **attributes,
    )
