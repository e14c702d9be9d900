"""Matrix products in int8, with a scale for each token and for each column of weights.

ONNX Runtime's own dynamic quantisation takes one scale for the whole batch, which makes a text's
vector depend on its neighbours. A few channels of a transformer are far larger than the rest, so
their range is first moved into the weights, as in SmoothQuant (Xiao et al., 2023).
"""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
import onnx
from onnx.helper import make_node, make_opsetid, make_tensor_value_info

from linker.encoder.onnx.encoder import open_session
from linker.encoder.onnx.export.graphs import Arrays, replace_nodes

_MICROSOFT = "com.microsoft"
_TINY = 1e-6
# Without VNNI, x86 adds each two products in 16 bits, where 2 * 255 * 64 is the most that fits.
_LARGEST_WEIGHT = 64
_CONSTANTS: Arrays = {
    "int8/step": np.array(1 / 127, np.float32),
    "int8/zero": np.array(128, np.uint8),
    "int8/tiny": np.array(_TINY, np.float32),
}


def quantised(
    graph: Path, arrays: Arrays, rows: Sequence[Sequence[int]]
) -> tuple[onnx.ModelProto, Arrays]:
    """`graph` is the saved float model, and `rows` are the token ids of typical texts."""
    model = onnx.load(graph, load_external_data=False)
    weights: dict[str, list[str]] = {}
    for node in model.graph.node:
        if _is_linear(node, arrays):
            weights.setdefault(node.input[0], []).append(node.input[1])
    ranges = _channel_ranges(graph, list(weights), rows)
    added, nodes = dict(_CONSTANTS), []
    for node in model.graph.node:
        if not _is_linear(node, arrays):
            nodes.append(node)
            continue
        (x, weight), (y,) = node.input, node.output
        if f"{x}/smoothing" not in added:
            largest = np.abs(np.hstack([arrays[name] for name in weights[x]])).max(axis=1)
            added[f"{x}/smoothing"] = np.sqrt((largest + _TINY) / (ranges[x] + _TINY))
            nodes += _quantising(x)
        smoothed = arrays[weight] / added[f"{x}/smoothing"][:, None]
        steps = (np.abs(smoothed).max(axis=0) + _TINY) / _LARGEST_WEIGHT
        added |= {f"{y}/weight": np.rint(smoothed / steps).astype(np.int8), f"{y}/steps": steps}
        nodes += _product(x, y)
    replace_nodes(model, nodes)
    if all(opset.domain != _MICROSOFT for opset in model.opset_import):
        model.opset_import.append(make_opsetid(_MICROSOFT, 1))
    return model, arrays | added


def _is_linear(node: onnx.NodeProto, arrays: Arrays) -> bool:
    return node.op_type == "MatMul" and np.ndim(arrays.get(node.input[1], 0)) == 2


def _channel_ranges(graph: Path, names: list[str], rows: Sequence[Sequence[int]]) -> Arrays:
    """The largest magnitude that each channel of the named values takes."""
    model, probe = onnx.load(graph, load_external_data=False), graph.with_name("probe.onnx")
    model.graph.output.extend(
        make_tensor_value_info(n, onnx.TensorProto.FLOAT, None) for n in names
    )
    probe.write_bytes(model.SerializeToString())
    session = open_session(probe)
    probe.unlink()
    ranges: Arrays = {}
    for length in set(map(len, rows)):
        ids = np.array([row for row in rows if len(row) == length], np.int64)
        outputs = session.run(names, {"ids": ids, "mask": np.ones_like(ids)})
        for name, values in zip(names, outputs, strict=True):
            largest = np.abs(values).reshape(-1, values.shape[-1]).max(axis=0)
            ranges[name] = np.maximum(largest, ranges.get(name, largest))
    return ranges


def _quantising(x: str) -> list[onnx.NodeProto]:
    return [
        make_node("Mul", [x, f"{x}/smoothing"], [f"{x}/smooth"]),
        make_node("Abs", [f"{x}/smooth"], [f"{x}/abs"]),
        make_node("ReduceMax", [f"{x}/abs"], [f"{x}/max"], axes=[-1]),
        make_node("Add", [f"{x}/max", "int8/tiny"], [f"{x}/scale"]),
        make_node("Div", [f"{x}/smooth", f"{x}/scale"], [f"{x}/unit"]),
        make_node("QuantizeLinear", [f"{x}/unit", "int8/step", "int8/zero"], [f"{x}/int8"]),
    ]


def _product(x: str, y: str) -> list[onnx.NodeProto]:
    inputs = [f"{x}/int8", f"{y}/weight", "int8/step", f"{y}/steps", "int8/zero"]
    return [
        make_node("MatMulIntegerToFloat", inputs, [f"{y}/product"], domain=_MICROSOFT),
        make_node("Mul", [f"{y}/product", f"{x}/scale"], [y]),
    ]
