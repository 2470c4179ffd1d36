"""Reading the published ONNX files, and building graphs from what they hold.

As published, YuNet and SFace list their weights as graph inputs and hold malformed
DequantizeLinear nodes, so onnxruntime runs neither file as it is.
"""

from pathlib import Path
from typing import Any

import numpy as np
import onnx
from numpy.typing import DTypeLike, NDArray
from onnx import helper, numpy_helper

Constants = dict[str, NDArray[Any]]


def read_published(path: Path) -> tuple[Constants, list[onnx.NodeProto]]:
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


def attributes_of(node: onnx.NodeProto) -> dict[str, Any]:
    return {item.name: helper.get_attribute_value(item) for item in node.attribute}


class GraphBuilder:
    """A graph with one input, named `image`."""

    def __init__(self, input_type: DTypeLike, input_shape: list[int | str]) -> None:
        element = helper.np_dtype_to_tensor_dtype(np.dtype(input_type))
        self._input = helper.make_tensor_value_info("image", element, input_shape)
        self.nodes: list[onnx.NodeProto] = []
        self.constants: list[onnx.TensorProto] = []

    def add(self, operator: str, *inputs: str | NDArray[Any], **attributes: Any) -> str:
        """Append a node, whose inputs are names or constants, and return its output's name."""
        names = [item if isinstance(item, str) else self._constant(item) for item in inputs]
        output = f"value{len(self.nodes)}"
        self.nodes.append(helper.make_node(operator, names, [output], **attributes))
        return output

    def serialised(self, outputs: list[str]) -> bytes:
        """The graph as the bytes of an ONNX file. Its `outputs` must be floats."""
        results = [helper.make_tensor_value_info(n, onnx.TensorProto.FLOAT, None) for n in outputs]
        graph = helper.make_graph(self.nodes, "kedface", [self._input], results, self.constants)
        operators = [helper.make_opsetid("", 21), helper.make_opsetid("com.microsoft", 1)]
        model = helper.make_model(graph, opset_imports=operators, ir_version=10)
        return bytes(model.SerializeToString())

    def _constant(self, array: NDArray[Any]) -> str:
        name = f"constant{len(self.constants)}"
        dtype = np.float32 if array.dtype.kind == "f" else array.dtype
        self.constants.append(numpy_helper.from_array(np.asarray(array, dtype), name))
        return name
