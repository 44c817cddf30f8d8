"""The network as an ONNX graph, and back.

The graph is written node by node, not traced: it takes and returns the forward LSTMs' state part-way through its
input, which training never does, and its weights keep their PyTorch names so that they can be read back.
"""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
import onnx
import torch
from numpy.typing import NDArray
from onnx import TensorProto, helper, numpy_helper

from models.training.network import (
    CONTEXT_FRAMES,
    FRAMES_PER_STEP,
    SPECTRUM_CENTRE,
    SPECTRUM_DEPTH,
    SPECTRUM_SPREAD,
    Network,
)

Array = NDArray[Any]

_TO_ONNX_GATES = [0, 3, 1, 2]  # from input, forget, cell, output to input, output, forget, cell
_END = np.iinfo(np.int64).max
_INT8_LIMIT = 64  # larger weights overflow the 16-bit sums of x86 processors without VNNI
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


class _Builder:
    """Collects nodes. Values are named by strings: a weight by its PyTorch name, anything else with an underscore."""

    def __init__(self, network: Network, int8: bool) -> None:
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

    def slice(self, value: str, axis: int, start: int | str, end: int | str = _END) -> str:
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
        rest = (self("Concat", f"{name}.bias_ih_l0", f"{name}.bias_hh_l0", axis=1), steps, *state)
        if not self._int8:
            return self.several(3, "LSTM", value, *matrices, *rest, **attributes)
        (inward, *inward_scale), (recurrent, *recurrent_scale) = map(self._quantised, matrices)
        inputs = (value, inward, recurrent, *rest, "", *inward_scale, *recurrent_scale)
        return self.several(3, "DynamicQuantizeLSTM", *inputs, domain=_RUNTIME, **attributes)

    def _quantised(self, name: str) -> list[str]:
        """A matrix in int8, with a scale and a zero point for each output."""
        weight = self.weights[name].swapaxes(1, 2) if name.endswith("_l0") else self.weights[name]
        scale = np.maximum(abs(weight).max(axis=-2), np.float32(1e-12)) / _INT8_LIMIT
        parts = {
            f"_{name}.int8": (weight / scale[..., None, :]).round().astype(np.int8),
            f"_{name}.scale": scale,
            f"_{name}.zero": np.zeros(scale.shape, np.int8),
        }
        self.weights |= parts
        return list(parts)


def _spectra(add: _Builder) -> tuple[str, str]:
    log_mel = add("MatMul", "features", "to_mel")
    relative = add("Max", add("LogSoftmax", log_mel, axis=2), add.constant(np.float32(-SPECTRUM_DEPTH)))
    centred = add("Sub", relative, add.constant(np.float32(SPECTRUM_CENTRE)))
    return add("Mul", add("Sub", log_mel, "mean"), "scale"), add(
        "Div", centred, add.constant(np.float32(SPECTRUM_SPREAD))
    )


def _embed(add: _Builder, spectra: tuple[str, str]) -> str:
    maps = add("Concat", *(add("Unsqueeze", view, add.integers(1)) for view in spectra), axis=1)
    for name, stride in (("first", 1), ("second", FRAMES_PER_STEP)):
        maps = add("Relu", add("Conv", maps, f"{name}.weight", f"{name}.bias", strides=[stride, 2], pads=[0, 1, 0, 1]))
    return add.linear(add("Reshape", add("Transpose", maps, perm=[2, 0, 1, 3]), add.integers(0, 0, -1)), "embed")


def _block(add: _Builder, stream: str, name: str, state: list[str], hidden: int) -> tuple[str, list[str]]:
    # An LSTM node returns only its last cell, so the chunk and the look-ahead are two nodes.
    normed = add.norm(stream, f"{name}.norm")
    chunk, *state = add.lstm(add.slice(normed, 0, 0, "chunk"), f"{name}.forwards", state=state, hidden_size=hidden)
    ahead, *_ = add.lstm(add.slice(normed, 0, "chunk"), f"{name}.forwards", state=state, hidden_size=hidden)
    future, *_ = add.lstm(normed, f"{name}.backwards", "steps", hidden_size=hidden, direction="reverse")
    both = add("Squeeze", add("Concat", add("Concat", chunk, ahead, axis=0), future, axis=3), add.integers(1))
    return add("Add", stream, add.linear(both, f"{name}.project")), state


def _timing(add: _Builder, spectrum: str) -> str:
    span = 2 * CONTEXT_FRAMES
    values = add("Concat", *(add.slice(spectrum, 1, shift, shift - span or _END) for shift in range(span + 1)), axis=2)
    for name in ("timing.first", "timing.second"):
        values = add("Relu", add.linear(values, name))
    return add.linear(values, "timing.output")


def build_graph(network: Network, int8: bool) -> onnx.ModelProto:
    """docs/model-folder.md describes the inputs and outputs."""
    add, shape = _Builder(network, int8), network.shape
    spectra = _spectra(add)
    stream = _embed(add, spectra)
    before, after = add.several(2 * shape.blocks, "Split", "state"), []
    for block in range(shape.blocks):
        stream, state = _block(add, stream, f"blocks.{block}", before[2 * block : 2 * block + 2], shape.hidden)
        after += state
    log_probs = add("LogSoftmax", add.linear(add.norm(stream, "norm"), "output", exact=True), axis=2)

    classes = network.output.out_features
    state_shape: list[int | str] = [2 * shape.blocks, "batch", shape.hidden]
    outputs: dict[str, tuple[str, list[int | str]]] = {
        "log_probs": (add("Transpose", log_probs, perm=[1, 0, 2]), ["batch", "steps", classes]),
        "next_state": (add("Concat", *after, axis=0), state_shape),
    }
    if network.timing:
        outputs["timing"] = (_timing(add, spectra[0]), ["batch", "step_frames", classes])
    add.nodes += [helper.make_node("Identity", [value], [name]) for name, (value, _) in outputs.items()]
    used = {name for node in add.nodes for name in node.input}
    graph = helper.make_graph(
        add.nodes,
        "phonecast",
        [
            helper.make_tensor_value_info("features", TensorProto.FLOAT, ["batch", "frames", len(network.mean)]),
            helper.make_tensor_value_info("steps", TensorProto.INT32, ["batch"]),
            helper.make_tensor_value_info("chunk", TensorProto.INT64, [1]),
            helper.make_tensor_value_info("state", TensorProto.FLOAT, state_shape),
        ],
        [helper.make_tensor_value_info(name, TensorProto.FLOAT, sizes) for name, (_, sizes) in outputs.items()],
        [numpy_helper.from_array(weight, name) for name, weight in add.weights.items() if name in used],
    )
    operators = [helper.make_opsetid("", 17), helper.make_opsetid(_RUNTIME, 1)]
    return helper.make_model(graph, opset_imports=operators if int8 else operators[:1], ir_version=8)
