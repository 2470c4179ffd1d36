"""Exports a trained network as an ONNX file, which runs without PyTorch."""

import io
import warnings
from collections.abc import Sequence
from pathlib import Path

import numpy as np
import onnx
import torch
from onnx import TensorProto, helper, numpy_helper
from torch import nn

from core.images.align import FACE
from core.training.distillation.work_folder import replacing

_LARGE = 2048
"""Tensors with more weights than this are stored in 16 bits."""


def export_detector(network: nn.Module, path: Path) -> None:
    free_axes = {"image": {2: "height", 3: "width"}, "rows": {0: "anchors"}}
    _export(network, (1, 3, 64, 64), ["rows"], free_axes, path)


def export_embedder(network: nn.Module, path: Path) -> None:
    _export(network, (1, 3, FACE.height, FACE.width), ["bands", "conditions"], {}, path)


def _export(
    network: nn.Module,
    shape: Sequence[int],
    outputs: list[str],
    free_axes: dict[str, dict[int, str]],
    path: Path,
) -> None:
    traced = io.BytesIO()
    with warnings.catch_warnings(action="ignore", category=DeprecationWarning):
        torch.onnx.export(
            network.eval(),
            (torch.zeros(shape),),
            traced,
            input_names=["image"],
            output_names=outputs,
            dynamic_axes=free_axes,
            opset_version=17,
            dynamo=False,  # the newer exporter needs one more package
        )
    model = onnx.load_from_string(traced.getvalue())
    _halve(model.graph)
    with replacing(path) as partial:
        partial.write_bytes(model.SerializeToString())


def _halve(graph: onnx.GraphProto) -> None:
    """Stores large weights in 16 bits. onnxruntime casts them back to 32 as it loads them."""
    for tensor in graph.initializer:
        weights, name = numpy_helper.to_array(tensor), tensor.name
        if weights.size > _LARGE:
            tensor.CopyFrom(numpy_helper.from_array(weights.astype(np.float16), f"{name}.half"))
            cast = helper.make_node("Cast", [tensor.name], [name], to=TensorProto.FLOAT)
            graph.node.insert(0, cast)
