"""A model's ONNX session, on the device that was asked for."""

import ctypes
import logging
import os
import sys
from pathlib import Path
from typing import NamedTuple

import numpy as np

from models.choices import Device
from models.errors import PhonecastError
from models.features import Floats
from models.folder import FLOAT_GRAPH, INT8_GRAPH, Description

os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")  # read when the library loads

import onnxruntime

log = logging.getLogger("phonecast")

_CUDA, _CPU = "CUDAExecutionProvider", "CPUExecutionProvider"


class Outputs(NamedTuple):
    log_probs: Floats  # (steps, classes)
    state: Floats  # the forward LSTMs' after the chunk
    timing: Floats | None = None  # (frames, classes), if the model has a timing output


class Network:
    """Safe to share between threads; each call runs on its caller's."""

    def __init__(self, folder: Path, model: Description, device: Device) -> None:
        self._model = model
        if device != "cpu":
            try:
                _load_cuda()
                self._open(folder / FLOAT_GRAPH, _CUDA)
                self.device = "cuda"
                log.info("Using the GPU, in float32")
                return
            except PhonecastError as reason:
                if device == "cuda":
                    raise PhonecastError(f"Cannot use CUDA: {reason}") from None
                log.info("Using the CPU, in int8: %s", reason)
        self._open(folder / INT8_GRAPH, _CPU)
        self.device = "cpu"

    def run(self, mfcc: Floats, chunk: int, state: Floats | None) -> Outputs:
        """`mfcc` holds two steps or more, and their context. The state returned follows `chunk` of them, never all."""
        steps = (len(mfcc) - 2 * self._model.context_frames) // self._model.frames_per_step
        inputs = {
            "features": mfcc[None],
            "steps": np.array([steps], np.int32),
            "chunk": np.array([chunk], np.int64),
            "state": self._first_state if state is None else state,
        }
        log_probs, next_state, *timing = self._session.run(None, inputs)
        return Outputs(log_probs[0], next_state, timing[0][0] if timing else None)

    def _open(self, graph: Path, provider: str) -> None:
        """Warms the session up too: CUDA's failures may wait for the first run."""
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = 1  # whole requests share the cores better than the small steps of an LSTM
        options.enable_mem_pattern = False  # it keeps a plan for every length that it has seen
        try:
            # Left to itself, ONNX Runtime falls back to the CPU in silence.
            self._session = onnxruntime.InferenceSession(graph, options, providers=[provider], enable_fallback=False)
            if self._session.get_providers()[0] != provider:
                raise RuntimeError("the CUDA 13 and cuDNN 9 libraries did not load; install phonecast's `cuda` extra")
            layers, _, hidden = next(node.shape for node in self._session.get_inputs() if node.name == "state")
            self._first_state = np.zeros((layers, 1, hidden), np.float32)
            frames = 100 * self._model.frames_per_step + 2 * self._model.context_frames
            classes = self.run(np.zeros((frames, self._model.features.filters), np.float32), 1, None).log_probs.shape[1]
            if classes != len(self._model.labels) + 1:
                raise RuntimeError(f"it has {classes - 1} labels, and its folder lists {len(self._model.labels)}")
        except Exception as error:  # ONNX Runtime's errors have no common base
            raise PhonecastError(f"{graph} did not start: {' '.join(str(error).split()).rstrip('.')}.") from None


def _load_cuda() -> None:
    if _CUDA not in onnxruntime.get_available_providers():
        raise PhonecastError("this platform's ONNX Runtime has no CUDA support.")
    try:
        driver = ctypes.CDLL("nvcuda.dll" if sys.platform == "win32" else "libcuda.so.1")
    except OSError:
        raise PhonecastError("no NVIDIA driver is installed.") from None
    if status := driver.cuInit(0):
        raise PhonecastError(f"the NVIDIA driver found no working GPU (error {status}).")
    onnxruntime.preload_dlls()
