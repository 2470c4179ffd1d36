"""SFace's layers, read from the published file, and the graph that runs them in floats.

Each graph of SFace takes `image`, (1, 112, 112, 3) RGB bytes, and gives the embedding in 7 bands,
(7, 128). The network ends in a linear layer over a 7x7 map. A band is what one row of that map
adds to the embedding, so the bands sum to it.
"""

from dataclasses import dataclass
from pathlib import Path

import numpy as np
import onnx

from core.arrays import Floats
from core.networks.onnx_graphs import Constants, GraphBuilder, attributes_of, read_published

SIDE = 112
BANDS = 7
MID_GREY = 127.5
"""This is subtracted from each pixel before the first layer."""


@dataclass(frozen=True, eq=False)
class Layer:
    """A convolution that gives y, then the PReLU max(y, slope * y)."""

    weights: Floats
    """(outputs, inputs, rows, columns). A depthwise layer has one input to each output."""
    bias: Floats
    slope: Floats
    """From -1 to 1."""
    stride: int

    @property
    def is_depthwise(self) -> bool:
        return bool(self.weights.shape[1] == 1)

    @property
    def attributes(self) -> dict[str, int | list[int]]:
        """The attributes of its ONNX `Conv` node."""
        return {
            "group": len(self.weights) if self.is_depthwise else 1,
            "pads": [self.weights.shape[2] // 2] * 4,
            "strides": [self.stride] * 2,
        }


@dataclass(frozen=True, eq=False)
class SFaceNetwork:
    layers: list[Layer]
    band_weights: Floats
    """(bands, columns, channels, 128)"""
    band_offsets: Floats


def read_sface(path: Path) -> SFaceNetwork:
    """The same function as the file's, with its batch normalisations folded into the weights."""
    constants, nodes = read_published(path)
    kinds = ("Conv", "BatchNormalization", "PRelu")
    *trunk, map_norm, embedding_norm = (node for node in nodes if node.op_type in kinds)

    layers = []
    pending: Floats = np.full(3, constants["scalar_op2"].item())  # factors not yet applied
    for conv, norm, prelu in zip(trunk[0::3], trunk[1::3], trunk[2::3], strict=True):
        # With a slope a over 1, PReLU of y is -a times PReLU of -y with the slope 1 / a.
        slope = constants[prelu.input[1]].ravel()
        steep = slope > 1
        gain, bias = np.where(steep, -1, 1) * _batch_norm(norm, constants)
        weights = on_scaled_inputs(constants[conv.input[1]], pending) * gain[:, None, None, None]
        stride = attributes_of(conv)["strides"][0]
        layers.append(Layer(weights, bias, np.where(steep, 1 / slope, slope), stride))
        pending = np.where(steep, -slope, 1)

    linear = next(node for node in nodes if node.op_type == "Gemm")
    map_gain, map_bias = _batch_norm(map_norm, constants)
    gain, bias = _batch_norm(embedding_norm, constants)
    weights = constants[linear.input[1]].reshape(128, -1, BANDS, BANDS) * gain[:, None, None, None]
    offsets = np.einsum("ocrx,c->ro", weights, map_bias)
    offsets += (bias + gain * constants[linear.input[2]]) / BANDS
    weights = on_scaled_inputs(weights, map_gain * pending)
    return SFaceNetwork(layers, weights.transpose(2, 3, 1, 0), offsets)


def on_scaled_inputs(weights: Floats, factors: Floats) -> Floats:
    """A convolution's weights with a factor for each of its input channels folded in."""
    shape = (-1, 1, 1, 1) if weights.shape[1] == 1 else (1, -1, 1, 1)
    return weights * factors.reshape(shape).astype(np.float32)


def float_graph(network: SFaceNetwork, show_layers: bool = False) -> bytes:
    """The graph in floats. With `show_layers`, it outputs each layer's values before its PReLU."""
    graph = GraphBuilder(np.uint8, [1, SIDE, SIDE, 3])
    x = graph.add("Sub", graph.add("Cast", "image", to=onnx.TensorProto.FLOAT), np.array(MID_GREY))
    x = graph.add("Transpose", x, perm=[0, 3, 1, 2])
    shown = []
    for layer in network.layers:
        shown.append(graph.add("Conv", x, layer.weights, layer.bias, **layer.attributes))
        x = graph.add("PRelu", shown[-1], layer.slope[:, None, None])
    if show_layers:
        return graph.serialised(shown)
    rows = graph.add("Transpose", x, perm=[0, 2, 3, 1])
    rows = graph.add("Reshape", rows, np.array([BANDS, 1, -1]))
    bands = graph.add("MatMul", rows, network.band_weights.reshape(BANDS, -1, 128))
    bands = graph.add("Reshape", bands, np.array([BANDS, -1]))
    return graph.serialised([graph.add("Add", bands, network.band_offsets)])


def _batch_norm(node: onnx.NodeProto, constants: Constants) -> tuple[Floats, Floats]:
    """The gain and bias per channel that a BatchNormalization node amounts to."""
    gamma, beta, mean, variance = (constants[name] for name in node.input[1:])
    gain = gamma / np.sqrt(variance + np.float32(attributes_of(node)["epsilon"]))
    return gain, beta - mean * gain
