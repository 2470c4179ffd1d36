"""YuNet as a graph that onnxruntime runs fast. It computes what the published file does."""

from pathlib import Path

import numpy as np
import onnx
from onnx import helper, numpy_helper

from core.arrays import Floats
from core.networks.onnx_graphs import GraphBuilder, read_published


def yunet_graph(path: Path) -> bytes:
    """YuNet for any number and size of images, to (n, anchors, 16).

    `image` is (n, 1, height, 3 x width): RGB bytes as they lie in memory, which saves copying them
    into planes. An anchor's row holds the logits of the class and of the object, 4 box offsets
    and 10 landmark offsets.
    """
    constants, nodes = read_published(path)
    makers = {node.output[0]: node for node in nodes}

    def conv_before(name: str) -> onnx.NodeProto:
        return (
            makers[name] if makers[name].op_type == "Conv" else conv_before(makers[name].input[0])
        )

    graph = GraphBuilder(np.uint8, ["n", 1, "height", "values"])
    first, *rest = nodes[: max(i for i, node in enumerate(nodes) if node.op_type == "Relu") + 1]
    # The first layer's 3x3 filters over blue, green and red planes, as 3x9 filters over such rows.
    filters, bias = (constants[name] for name in first.input[1:])
    filters = filters[:, ::-1].transpose(0, 2, 3, 1).reshape(-1, 1, 3, 9)
    x = graph.add("Cast", "image", to=onnx.TensorProto.FLOAT)
    x = graph.add("Conv", x, filters, bias, pads=[1, 3, 1, 3], strides=[2, 6])
    graph.nodes += [helper.make_node("Identity", [x], first.output), *rest]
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
        rows.append(graph.add("Reshape", x, np.array([0, -1, 16])))
    return graph.serialised([graph.add("Concat", *rows, axis=1)])
