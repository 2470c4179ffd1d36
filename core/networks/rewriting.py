"""The published ONNX files, rewritten into graphs that onnxruntime accepts and runs fast.

As published, both list their weights as graph inputs and hold malformed DequantizeLinear nodes.
The rewritten graphs compute the same functions, up to rounding: that of floats, or where SFace
multiplies in 8 bits, one that turns an embedding by about 2 degrees.
"""

from pathlib import Path
from typing import Any

import numpy as np
import onnx
from numpy.typing import NDArray
from onnx import helper, numpy_helper

from core.arrays import Floats

Constants = dict[str, NDArray[Any]]

WIDE = 256
"""Layers with fewer inputs than this gain too little from integers to be worth their rounding."""


def yunet(path: Path) -> bytes:
    """YuNet for any input size: `image` (1, 3, h, w) to one row per anchor.

    A row holds the logits of the class and of the object, 4 box offsets and 10 landmark offsets.
    """
    constants, nodes = _dequantised(path)
    makers = {node.output[0]: node for node in nodes}

    def conv_before(name: str) -> onnx.NodeProto:
        return (
            makers[name] if makers[name].op_type == "Conv" else conv_before(makers[name].input[0])
        )

    graph = _Builder()
    graph.nodes.append(helper.make_node("Identity", ["image"], ["input"]))
    graph.nodes += nodes[: max(i for i, node in enumerate(nodes) if node.op_type == "Relu") + 1]
    used = {name for node in graph.nodes for name in node.input}
    graph.constants += [
        numpy_helper.from_array(constants[n], n) for n in sorted(used & {*constants})
    ]

    def stacked(convs: list[onnx.NodeProto]) -> list[Floats]:
        return [np.concatenate([constants[conv.input[i]] for conv in convs]) for i in (1, 2)]

    # The four heads of a stride become one, since each alone is too narrow for vector units.
    rows = []
    for stride in (8, 16, 32):
        depthwise = [conv_before(f"{head}_{stride}") for head in ("cls", "obj", "bbox", "kps")]
        pointwise = [conv_before(conv.input[0]) for conv in depthwise]
        x = graph.add("Conv", pointwise[0].input[0], *stacked(pointwise))
        x = graph.add("Conv", x, *stacked(depthwise), group=16, pads=[1, 1, 1, 1])
        x = graph.add("Transpose", x, perm=[0, 2, 3, 1])
        rows.append(graph.add("Reshape", x, np.array([-1, 16])))
    return graph.serialised([1, 3, "height", "width"], [graph.add("Concat", *rows, axis=0)])


def sface(path: Path, integers: bool) -> bytes:
    """SFace: `image` (1, 3, 112, 112) to its embedding in 7 bands, (7, 128).

    The network ends in a linear layer over a 7x7 map. A band is what one row of that map adds to
    the embedding, so the bands sum to it. With `integers`, the wide layers multiply in 8 bits.
    """
    constants, nodes = _dequantised(path)
    graph = _Builder()
    layers = [node for node in nodes if node.op_type in ("Conv", "BatchNormalization", "PRelu")]
    *trunk, map_norm, embedding_norm = layers

    x = graph.add("Sub", "image", constants["scalar_op1"])
    pending: Floats = np.full(3, constants["scalar_op2"].item())  # factors not yet applied
    for conv, norm, prelu in zip(trunk[0::3], trunk[1::3], trunk[2::3], strict=True):
        # PRelu takes onnxruntime out of its blocked layout, which triples the time. With the slope
        # a and y = |1 - a| times its input, it equals relu(y) + a / (1 - a) y but for a sign: a
        # 1x1 depthwise convolution, and factors that fold into the layers on either side.
        slope = constants[prelu.input[1]].ravel().astype(np.float64)
        gain, bias = _batch_norm(norm, constants)
        gain, bias = gain * abs(1 - slope), bias * abs(1 - slope)
        attributes = _attributes(conv)
        incoming = pending[:, None] if attributes["group"] > 1 else pending[None, :]
        weights = constants[conv.input[1]] * (gain[:, None] * incoming)[:, :, None, None]
        if integers and weights.shape[1] >= WIDE:
            pixels = graph.add("Transpose", x, perm=[0, 2, 3, 1])
            pixels = _integer_product(graph, pixels, weights[:, :, 0, 0].T, bias)
            planes = graph.add("Transpose", pixels, perm=[0, 3, 1, 2])
            # A convolution that changes nothing: behind it onnxruntime is back in its layout.
            y = graph.add("Conv", planes, np.ones((len(bias), 1, 1, 1)), group=len(bias))
        else:
            y = graph.add("Conv", x, weights, bias, **attributes)
        leak = graph.add("Conv", y, (slope / (1 - slope)).reshape(-1, 1, 1, 1), group=len(slope))
        x = graph.add("Add", leak, graph.add("Relu", y))
        pending = np.sign(1 - slope)

    linear = next(node for node in nodes if node.op_type == "Gemm")
    map_gain, map_bias = _batch_norm(map_norm, constants)
    gain, bias = _batch_norm(embedding_norm, constants)
    weights = constants[linear.input[1]].reshape(128, 1024, 7, 7) * gain[:, None, None, None]
    offsets = np.einsum("ocrx,c->ro", weights, map_bias)
    offsets += (bias + gain * constants[linear.input[2]]) / 7
    weights = weights * (map_gain * pending).astype(np.float32)[:, None, None]
    weights = weights.transpose(2, 3, 1, 0).reshape(7, -1, 128)

    product = _integer_product if integers else _float_product
    rows = graph.add("Reshape", graph.add("Transpose", x, perm=[0, 2, 3, 1]), np.array([7, -1]))
    bands = [
        product(graph, graph.add("Gather", rows, np.array([row])), weights[row], offsets[row])
        for row in range(7)
    ]
    return graph.serialised([1, 3, 112, 112], [graph.add("Concat", *bands, axis=0)])


def _float_product(graph: "_Builder", x: str, weights: Floats, bias: Floats) -> str:
    return graph.add("Add", graph.add("MatMul", x, weights), bias)


def _integer_product(graph: "_Builder", x: str, weights: Floats, bias: Floats) -> str:
    """x @ weights + bias, with x rounded to 256 levels over its own range as the graph runs."""
    levels, steps = whole_weights(weights)
    inputs = (x, levels, steps, np.zeros(len(steps), np.int8), bias)
    return graph.add("DynamicQuantizeMatMul", *inputs, domain="com.microsoft")


def whole_weights(weights: Floats) -> tuple[NDArray[np.int8], Floats]:
    """A matrix as 8-bit levels, and the step of each column.

    Without VNNI, x86 adds neighbouring products in 16 bits, where they saturate. So no two
    neighbours may sum to more than 128, which costs half a bit and gives every CPU the same sums.
    """
    widest = np.maximum(abs(weights).max(axis=0), abs(weights[0::2] + weights[1::2]).max(axis=0))
    steps = widest / 127
    return np.rint(weights / steps).astype(np.int8), steps


class _Builder:
    def __init__(self) -> None:
        self.nodes: list[onnx.NodeProto] = []
        self.constants: list[onnx.TensorProto] = []

    def add(self, operator: str, *inputs: str | NDArray[Any], **attributes: Any) -> str:
        """Append a node, whose inputs are names or constants, and return its output's name."""
        names = [item if isinstance(item, str) else self._constant(item) for item in inputs]
        output = f"value{len(self.nodes)}"
        self.nodes.append(helper.make_node(operator, names, [output], **attributes))
        return output

    def _constant(self, array: NDArray[Any]) -> str:
        name = f"constant{len(self.constants)}"
        dtype = np.float32 if array.dtype.kind == "f" else array.dtype
        self.constants.append(numpy_helper.from_array(np.ascontiguousarray(array, dtype), name))
        return name

    def serialised(self, input_shape: list[int | str], outputs: list[str]) -> bytes:
        graph = helper.make_graph(
            self.nodes,
            "kedface",
            [helper.make_tensor_value_info("image", onnx.TensorProto.FLOAT, input_shape)],
            [helper.make_tensor_value_info(name, onnx.TensorProto.FLOAT, None) for name in outputs],
            self.constants,
        )
        operators = [helper.make_opsetid("", 21), helper.make_opsetid("com.microsoft", 1)]
        model = helper.make_model(graph, opset_imports=operators, ir_version=10)
        return bytes(model.SerializeToString())


def _dequantised(path: Path) -> tuple[Constants, list[onnx.NodeProto]]:
    """A file's weights as floats, and the nodes that remain once those are computed."""
    graph = onnx.load(path).graph
    constants = {tensor.name: numpy_helper.to_array(tensor) for tensor in graph.initializer}
    remaining = []
    for node in graph.node:
        if node.op_type == "DequantizeLinear":
            values, scales, zeros = (constants[name] for name in node.input)
            blocks = values.reshape(scales.size, -1).astype(np.float32) - zeros.reshape(-1, 1)
            constants[node.output[0]] = (blocks * scales.reshape(-1, 1)).reshape(values.shape)
        elif node.op_type == "Reshape" and node.input[0] in constants:
            constants[node.output[0]] = constants[node.input[0]].reshape(constants[node.input[1]])
        else:
            remaining.append(node)
    return constants, remaining


def _attributes(node: onnx.NodeProto) -> dict[str, Any]:
    return {item.name: helper.get_attribute_value(item) for item in node.attribute}


def _batch_norm(node: onnx.NodeProto, constants: Constants) -> tuple[Floats, Floats]:
    """The gain and bias per channel that a BatchNormalization node amounts to."""
    gamma, beta, mean, variance = (constants[name] for name in node.input[1:])
    gain = gamma / np.sqrt(variance + np.float32(_attributes(node)["epsilon"]))
    return gain, beta - mean * gain
