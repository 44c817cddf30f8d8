"""The network as an ONNX graph.

The graph is written node by node, not traced: it takes and returns the forward LSTMs' state part-way through its
input, which training never does.
"""

import numpy as np
import onnx

from models.training.network import (
    CONTEXT_FRAMES,
    FRAMES_PER_STEP,
    SPECTRUM_CENTRE,
    SPECTRUM_DEPTH,
    SPECTRUM_SPREAD,
    Network,
)
from models.training.nodes import END, Builder, Sizes


def _spectra(add: Builder) -> tuple[str, str]:
    log_mel = add("MatMul", "features", "to_mel")
    relative = add("Max", add("LogSoftmax", log_mel, axis=2), add.constant(np.float32(-SPECTRUM_DEPTH)))
    centred = add("Sub", relative, add.constant(np.float32(SPECTRUM_CENTRE)))
    normalised = add("Mul", add("Sub", log_mel, "mean"), "scale")
    return normalised, add("Div", centred, add.constant(np.float32(SPECTRUM_SPREAD)))


def _embed(add: Builder, spectra: tuple[str, str]) -> str:
    maps = add("Concat", *(add("Unsqueeze", view, add.integers(1)) for view in spectra), axis=1)
    for name, stride in (("first", 1), ("second", FRAMES_PER_STEP)):
        maps = add("Relu", add("Conv", maps, f"{name}.weight", f"{name}.bias", strides=[stride, 2], pads=[0, 1, 0, 1]))
    return add.linear(add("Reshape", add("Transpose", maps, perm=[2, 0, 1, 3]), add.integers(0, 0, -1)), "embed")


def _block(add: Builder, stream: str, name: str, state: list[str], hidden: int) -> tuple[str, list[str]]:
    # An LSTM node returns only its last cell, so the chunk and the look-ahead are two nodes.
    normed = add.norm(stream, f"{name}.norm")
    chunk, *state = add.lstm(add.slice(normed, 0, 0, "chunk"), f"{name}.forwards", state=state, hidden_size=hidden)
    ahead, *_ = add.lstm(add.slice(normed, 0, "chunk"), f"{name}.forwards", state=state, hidden_size=hidden)
    future, *_ = add.lstm(normed, f"{name}.backwards", "steps", hidden_size=hidden, direction="reverse")
    both = add("Squeeze", add("Concat", add("Concat", chunk, ahead, axis=0), future, axis=3), add.integers(1))
    return add("Add", stream, add.linear(both, f"{name}.project")), state


def _timing(add: Builder, spectrum: str) -> str:
    span = 2 * CONTEXT_FRAMES
    values = add("Concat", *(add.slice(spectrum, 1, shift, shift - span or END) for shift in range(span + 1)), axis=2)
    for name in ("timing.first", "timing.second"):
        values = add("Relu", add.linear(values, name))
    return add.linear(values, "timing.output")


def build_graph(network: Network, int8: bool) -> onnx.ModelProto:
    """docs/model-folder.md describes the inputs and outputs."""
    add, shape = Builder(network, int8), network.shape
    spectra = _spectra(add)
    stream = _embed(add, spectra)
    before, after = add.several(2 * shape.blocks, "Split", "state"), []
    for block in range(shape.blocks):
        stream, state = _block(add, stream, f"blocks.{block}", before[2 * block : 2 * block + 2], shape.hidden)
        after += state
    log_probs = add("LogSoftmax", add.linear(add.norm(stream, "norm"), "output", exact=True), axis=2)

    classes = network.output.out_features
    state_shape: Sizes = [2 * shape.blocks, "batch", shape.hidden]
    outputs: dict[str, tuple[str, Sizes]] = {
        "log_probs": (add("Transpose", log_probs, perm=[1, 0, 2]), ["batch", "steps", classes]),
        "next_state": (add("Concat", *after, axis=0), state_shape),
    }
    if network.timing:
        outputs["timing"] = (_timing(add, spectra[0]), ["batch", "step_frames", classes])
    return add.model(len(network.mean), state_shape, outputs)
