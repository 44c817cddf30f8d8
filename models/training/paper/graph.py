"""The paper's network as an ONNX graph, with the same inputs and outputs as any other model's."""

import numpy as np
import onnx

from models.training.nodes import END, Builder, Sizes
from models.training.paper.inputs import DELTA, DELTA_REACH
from models.training.paper.network import PaperNetwork


def _inputs(add: Builder, coefficients: int) -> str:
    """(steps, batch, inputs), normalised. The deltas use up the context frames."""
    kept, span = add.slice("features", 2, 0, coefficients), 2 * DELTA_REACH
    shifted = [add.slice(kept, 1, shift, shift - span or END) for shift in range(span + 1)]
    terms = (add("Mul", frames, add.constant(weight)) for frames, weight in zip(shifted, DELTA, strict=True))
    inputs = add("Concat", shifted[DELTA_REACH], add("Sum", *terms), axis=2)
    return add("Transpose", add("Mul", add("Sub", inputs, "mean"), "scale"), perm=[1, 0, 2])


def build_graph(network: PaperNetwork, filters: int, int8: bool) -> onnx.ModelProto:
    add, hidden = Builder(network, int8), network.shape.hidden
    no_bias = add.constant(np.zeros((1, 4 * hidden), np.float32))  # ONNX has two biases a gate, and the paper one

    def lstm(value: str, name: str, steps: str, state: list[str], direction: str) -> list[str]:
        rest = (add("Concat", f"{name}.bias", no_bias, axis=1), steps, *state, f"{name}.peepholes")
        return add.recur(value, (f"{name}.inward", f"{name}.recurrent"), rest, hidden_size=hidden, direction=direction)

    inputs = _inputs(add, network.shape.coefficients)
    chunk, *state = lstm(add.slice(inputs, 0, 0, "chunk"), "forwards", "", add.several(2, "Split", "state"), "forward")
    ahead, *_ = lstm(add.slice(inputs, 0, "chunk"), "forwards", "", state, "forward")
    future, *_ = lstm(inputs, "backwards", "steps", ["", ""], "reverse")
    both = add("Squeeze", add("Concat", add("Concat", chunk, ahead, axis=0), future, axis=3), add.integers(1))
    log_probs = add("Transpose", add("LogSoftmax", add.linear(both, "output", exact=True), axis=2), perm=[1, 0, 2])

    state_sizes: Sizes = [2, "batch", hidden]
    outputs: dict[str, tuple[str, Sizes]] = {
        "log_probs": (log_probs, ["batch", "steps", network.output.out_features]),
        "next_state": (add("Concat", *state, axis=0), state_sizes),
    }
    return add.model(filters, state_sizes, outputs)
