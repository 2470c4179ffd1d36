"""ONNX files that stand in for a user's own network."""

import numpy as np
import onnx
from onnx import TensorProto, helper, numpy_helper

from core.networks.sface_graph import read_sface
from core.networks.sface_integers import integer_graph, load_scales
from core.networks.weights import SFACE


def write_sface_stand_in(weights_dir, path, *, width=512, mean=127.5, std=127.5, nhwc=False):
    """SFace, taking (pixel - mean) / std as ArcFace does, and giving `width` numbers."""
    model = onnx.load_from_string(
        integer_graph(read_sface(weights_dir / SFACE.name), load_scales())
    )
    graph, bands = model.graph, model.graph.output[0].name
    widening = np.linalg.qr(np.random.default_rng(0).normal(size=(max(width, 128), 128)))[0].T
    constants = {"mean": mean, "std": std, "widen": widening[:, :width], "ones": np.ones((1, 7))}
    graph.initializer.extend(
        numpy_helper.from_array(np.float32(v), n) for n, v in constants.items()
    )
    order = [0, 1, 2, 3] if nhwc else [0, 2, 3, 1]
    nodes = [
        helper.make_node("Transpose", ["input.1"], ["planes"], perm=order),
        helper.make_node("Mul", ["planes", "std"], ["scaled"]),
        helper.make_node("Add", ["scaled", "mean"], ["levels"]),
        helper.make_node("Round", ["levels"], ["whole"]),
        helper.make_node("Cast", ["whole"], ["image"], to=TensorProto.UINT8),
        *graph.node,
        helper.make_node("MatMul", ["ones", bands], ["summed"]),
        helper.make_node("MatMul", ["summed", "widen"], ["683"]),
    ]
    shape = [1, 112, 112, 3] if nhwc else [1, 3, 112, 112]
    return write_graph(path, nodes, shape, ["683"], graph.initializer)


def write_graph(path, nodes, input_shape, outputs, constants=()):
    graph = helper.make_graph(
        nodes,
        "stand-in",
        [helper.make_tensor_value_info("input.1", TensorProto.FLOAT, input_shape)],
        [helper.make_tensor_value_info(name, TensorProto.FLOAT, None) for name in outputs],
        constants,
    )
    operators = [helper.make_opsetid("", 21), helper.make_opsetid("com.microsoft", 1)]
    onnx.save(helper.make_model(graph, opset_imports=operators, ir_version=10), path)
    return path
