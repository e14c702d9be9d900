"""Fusing a graph's nodes, and saving it with its weights in a file that can be mapped."""

from pathlib import Path
from typing import Any

import numpy as np
import onnx
from numpy.typing import NDArray
from onnx.helper import make_node, np_dtype_to_tensor_dtype
from onnx.numpy_helper import from_array, to_array
from onnxruntime.transformers.fusion_options import FusionOptions
from onnxruntime.transformers.onnx_model_bert import BertOnnxModel

Arrays = dict[str, NDArray[Any]]

_FUSED_MODELS = ("bert", "camembert", "roberta", "xlm-roberta")
_PAGE = 4096


def fused(model: onnx.ModelProto, config: Any) -> onnx.ModelProto:
    if config.model_type not in _FUSED_MODELS:
        return model
    options = FusionOptions("bert")
    # This leaves the projections as MatMul nodes, which can then be quantised.
    options.use_multi_head_attention = True
    options.enable_embed_layer_norm = options.enable_bias_skip_layer_norm = False
    optimiser = BertOnnxModel(model, config.num_attention_heads, config.hidden_size)
    optimiser.optimize(options)
    optimiser.topological_sort()
    model = optimiser.model
    replace_nodes(model, [part for node in model.graph.node for part in _split_norm(node)])
    return model


def _split_norm(node: onnx.NodeProto) -> list[onnx.NodeProto]:
    """The optimiser finds attention by its SkipLayerNormalization, which is slow on a CPU."""
    if node.op_type != "SkipLayerNormalization":
        return [node]
    first, second, scale, shift = node.input
    output = node.output[0]
    norm = make_node("LayerNormalization", [f"{output}/sum", scale, shift], [output])
    norm.attribute.extend(node.attribute)
    return [make_node("Add", [first, second], [f"{output}/sum"]), norm]


def replace_nodes(model: onnx.ModelProto, nodes: list[onnx.NodeProto]) -> None:
    copied = onnx.GraphProto(node=nodes)
    model.graph.ClearField("node")
    model.graph.node.extend(copied.node)


def detach_weights(model: onnx.ModelProto) -> Arrays:
    arrays = {tensor.name: to_array(tensor) for tensor in model.graph.initializer}
    model.graph.ClearField("initializer")
    model.graph.ClearField("value_info")
    return arrays


class WeightsFile:
    """The external data of several graphs. An array that they share by name is written once."""

    def __init__(self, path: Path) -> None:
        self._path = path
        self._offsets: dict[str, int] = {}
        path.touch()

    def save(self, model: onnx.ModelProto, arrays: Arrays, graph: Path) -> None:
        """`model` is given those of `arrays` that it uses as its initialisers."""
        used = {name for node in model.graph.node for name in node.input}
        model.graph.ClearField("initializer")
        model.graph.initializer.extend(self._tensor(n, a) for n, a in arrays.items() if n in used)
        graph.write_bytes(model.SerializeToString())

    def _tensor(self, name: str, array: NDArray[Any]) -> onnx.TensorProto:
        if array.nbytes < _PAGE:
            return from_array(array, name)
        if name not in self._offsets:
            with self._path.open("ab") as file:
                file.write(bytes(-file.tell() % _PAGE))
                self._offsets[name] = file.tell()
                file.write(np.ascontiguousarray(array).data)
        extent = {
            "location": self._path.name,
            "offset": self._offsets[name],
            "length": array.nbytes,
        }
        return onnx.TensorProto(
            name=name,
            dims=array.shape,
            data_type=np_dtype_to_tensor_dtype(array.dtype),
            data_location=onnx.TensorProto.EXTERNAL,
            external_data=[{"key": key, "value": str(value)} for key, value in extent.items()],
        )
