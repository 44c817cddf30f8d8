"""One of a model's ONNX graphs, in ONNX Runtime."""

import os
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np

from models.errors import PhonecastError
from models.features import Floats
from models.folder import Description

os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")  # read when the library loads

import onnxruntime as onnxruntime

CUDA, CPU = "CUDAExecutionProvider", "CPUExecutionProvider"

_PROVIDER_OPTIONS = {CUDA: {"cudnn_conv_algo_search": "HEURISTIC"}}  # by default each new shape is benchmarked


class Lane(NamedTuple):
    """One row of a batch."""

    mfcc: Floats  # (frames, filters): two steps or more, and their context
    state: Floats | None = None  # the forward LSTMs', (layers, hidden), unless they start afresh


class Outputs(NamedTuple):
    log_probs: Floats  # (steps, classes)
    timing: Floats  # (steps, frames a step, classes); no classes if the model has no timing output
    state: Floats  # the forward LSTMs' after the chunk


class Graph:
    """Safe to share between threads; each call runs on its caller's."""

    def __init__(self, path: Path, model: Description, provider: str) -> None:
        """Warms the session up too: CUDA's failures may wait for the first run."""
        self._model = model
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = 1  # whole requests share the cores better than the small steps of an LSTM
        options.enable_mem_pattern = False  # it keeps a plan for every length that it has seen
        providers = [(provider, _PROVIDER_OPTIONS.get(provider, {}))]
        try:
            # Left to itself, ONNX Runtime falls back to the CPU in silence.
            self._session = onnxruntime.InferenceSession(path, options, providers=providers, enable_fallback=False)
            if self._session.get_providers()[0] != provider:
                raise RuntimeError("the CUDA 13 and cuDNN 9 libraries did not load; install phonecast's `cuda` extra")
            self._outputs = [node.name for node in self._session.get_outputs()]
            self._layers, _, self._hidden = next(n.shape for n in self._session.get_inputs() if n.name == "state")
            frames = 100 * model.frames_per_step + 2 * model.context_frames
            classes = self.run([Lane(np.zeros((frames, model.features.filters), np.float32))])[0].log_probs.shape[1]
            if classes != len(model.labels) + 1:
                raise RuntimeError(f"it has {classes - 1} labels, and its folder lists {len(model.labels)}")
        except Exception as error:  # ONNX Runtime's errors have no common base
            raise PhonecastError(f"{path} did not start: {' '.join(str(error).split()).rstrip('.')}.") from None

    def steps(self, lane: Lane) -> int:
        return (len(lane.mfcc) - 2 * self._model.context_frames) // self._model.frames_per_step

    def run(self, lanes: Sequence[Lane], chunk: int | None = None) -> list[Outputs]:
        """The states returned follow `chunk` steps, which must be fewer than all; without it they mean nothing."""
        stride, steps = self._model.frames_per_step, list(map(self.steps, lanes))
        features = np.zeros((len(lanes), max(len(lane.mfcc) for lane in lanes), lanes[0].mfcc.shape[1]), np.float32)
        state = np.zeros((self._layers, len(lanes), self._hidden), np.float32)
        for row, lane in enumerate(lanes):
            features[row, : len(lane.mfcc)] = lane.mfcc
            if lane.state is not None:
                state[:, row] = lane.state
        lengths, chunks = np.array(steps, np.int32), np.array([chunk or 1], np.int64)
        binding = self._session.io_binding()
        for name, value in (("features", features), ("steps", lengths), ("chunk", chunks), ("state", state)):
            binding.bind_cpu_input(name, value)
        for name in self._outputs:
            binding.bind_output(name)
        self._session.run_with_iobinding(binding)
        log_probs, states, *timing = binding.copy_outputs_to_cpu()
        frames = timing[0] if timing else np.empty(0, np.float32)
        frames = frames.reshape(len(lanes), max(steps), stride, frames.shape[-1])
        return [Outputs(log_probs[row, :count], frames[row, :count], states[:, row]) for row, count in enumerate(steps)]
