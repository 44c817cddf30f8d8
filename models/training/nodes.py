"""Writing ONNX node by node, in float32 or int8. Weights keep their PyTorch names, so that they can be read back."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
import onnx
import torch
from numpy.typing import NDArray
from onnx import TensorProto, helper, numpy_helper

Array = NDArray[Any]
Sizes = list[int | str]

_TO_ONNX_GATES = [0, 3, 1, 2]  # from input, forget, cell, output to input, output, forget, cell
END = np.iinfo(np.int64).max
_PAIR_LIMIT = 127  # x86 processors without VNNI sum neighbouring products in 16 bits, which larger weights overflow
_RUNTIME = "com.microsoft"  # the domain of ONNX Runtime's own operators


def _stored(name: str, weight: Array) -> Array:
    """A PyTorch tensor in the layout that its ONNX operator takes."""
    if name.endswith("_l0"):
        return weight.reshape(4, -1)[_TO_ONNX_GATES].reshape(1, *weight.shape)
    return weight.T if name.endswith(".weight") and weight.ndim == 2 else weight


def read_weights(path: Path) -> dict[str, torch.Tensor]:
    """The inverse of `_stored`, for every named weight of a float graph."""
    weights = {}
    for tensor in onnx.load(path).graph.initializer:
        name, weight = tensor.name, numpy_helper.to_array(tensor)
        if name.endswith("_l0"):
            weight = weight.reshape(4, -1)[np.argsort(_TO_ONNX_GATES)].reshape(weight.shape[1:])
        elif name.endswith(".weight") and weight.ndim == 2:
            weight = weight.T
        if not name.startswith("_"):
            weights[name] = torch.tensor(weight)
    return weights


class Builder:
    """Collects nodes. Values are named by strings: a weight by its PyTorch name, anything else with an underscore."""

    def __init__(self, network: torch.nn.Module, int8: bool) -> None:
        self.nodes: list[onnx.NodeProto] = []
        self.weights = {name: _stored(name, weight.cpu().numpy()) for name, weight in network.state_dict().items()}
        self._int8 = int8

    def constant(self, value: Array | np.generic) -> str:
        self.weights[name := f"_constant{len(self.weights)}"] = np.asarray(value)
        return name

    def integers(self, *values: int) -> str:
        return self.constant(np.array(values, np.int64))

    def several(self, count: int, operator: str, *inputs: str, **attributes: Any) -> list[str]:
        name = f"_{operator}{len(self.nodes)}"
        outputs = [f"{name}.{place}" for place in range(count)]
        self.nodes.append(helper.make_node(operator, inputs, outputs, name, **attributes))
        return outputs

    def __call__(self, operator: str, *inputs: str, **attributes: Any) -> str:
        return self.several(1, operator, *inputs, **attributes)[0]

    def slice(self, value: str, axis: int, start: int | str, end: int | str = END) -> str:
        bounds = (bound if isinstance(bound, str) else self.integers(bound) for bound in (start, end))
        return self("Slice", value, *bounds, self.integers(axis))

    def norm(self, value: str, name: str) -> str:
        return self("LayerNormalization", value, f"{name}.weight", f"{name}.bias")

    def linear(self, value: str, name: str, exact: bool = False) -> str:
        if exact or not self._int8:
            return self("Add", self("MatMul", value, f"{name}.weight"), f"{name}.bias")
        return self("DynamicQuantizeMatMul", value, *self._quantised(f"{name}.weight"), f"{name}.bias", domain=_RUNTIME)

    def lstm(
        self, value: str, name: str, steps: str = "", state: Sequence[str] = ("", ""), **attributes: Any
    ) -> list[str]:
        matrices = (f"{name}.weight_ih_l0", f"{name}.weight_hh_l0")
        biases = self("Concat", f"{name}.bias_ih_l0", f"{name}.bias_hh_l0", axis=1)
        return self.recur(value, matrices, (biases, steps, *state), **attributes)

    def recur(self, value: str, matrices: Sequence[str], rest: Sequence[str], **attributes: Any) -> list[str]:
        """An LSTM node. `rest` is its biases, steps, first output and first cell, and its peepholes if it has any."""
        if not self._int8:
            return self.several(3, "LSTM", value, *matrices, *rest, **attributes)
        inward, *inward_scale = self._quantised(matrices[0])
        recurrent, *recurrent_scale = self._quantised(matrices[1], one_scale=True)  # quicker, at every step
        inputs = (value, inward, recurrent, *[*rest, ""][:5], *inward_scale, *recurrent_scale)
        return self.several(3, "DynamicQuantizeLSTM", *inputs, domain=_RUNTIME, **attributes)

    def model(self, filters: int, state: Sizes, outputs: dict[str, tuple[str, Sizes]]) -> onnx.ModelProto:
        """The finished graph, with the inputs that docs/model-folder.md describes and these named values as outputs."""
        nodes = self.nodes + [helper.make_node("Identity", [value], [name]) for name, (value, _) in outputs.items()]
        used = {name for node in nodes for name in node.input}
        graph = helper.make_graph(
            nodes,
            "phonecast",
            [
                helper.make_tensor_value_info("features", TensorProto.FLOAT, ["batch", "frames", filters]),
                helper.make_tensor_value_info("steps", TensorProto.INT32, ["batch"]),
                helper.make_tensor_value_info("chunk", TensorProto.INT64, [1]),
                helper.make_tensor_value_info("state", TensorProto.FLOAT, state),
            ],
            [helper.make_tensor_value_info(name, TensorProto.FLOAT, sizes) for name, (_, sizes) in outputs.items()],
            [numpy_helper.from_array(weight, name) for name, weight in self.weights.items() if name in used],
        )
        operators = [helper.make_opsetid("", 17), helper.make_opsetid(_RUNTIME, 1)]
        return helper.make_model(graph, opset_imports=operators if self._int8 else operators[:1], ir_version=8)

    def _quantised(self, name: str, one_scale: bool = False) -> list[str]:
        """A matrix in int8, with a scale and a zero point for each output, or for all."""
        weight = self.weights[name]
        weight = weight.swapaxes(1, 2) if weight.ndim == 3 else weight  # an LSTM's has its outputs first
        pairs = abs(weight) + abs(np.roll(weight, 1, axis=-2))
        scale = np.maximum(pairs.max(axis=-2), np.float32(1e-12)) / _PAIR_LIMIT
        scale = scale.max(axis=-1) if one_scale else scale
        parts = {
            f"_{name}.int8": (weight / scale).round().astype(np.int8),
            f"_{name}.scale": scale,
            f"_{name}.zero": np.zeros(scale.shape, np.int8),
        }
        self.weights |= parts
        return list(parts)
