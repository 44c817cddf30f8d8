"""A model's network, on the device that was asked for."""

import ctypes
import logging
import sys
from pathlib import Path

from models.batcher import Batcher
from models.choices import Device
from models.errors import PhonecastError
from models.folder import FLOAT_GRAPH, INT8_GRAPH, Description
from models.graph import CPU, CUDA, Graph, onnxruntime

log = logging.getLogger("phonecast")

_JOBS_A_CORE_ON_A_GPU = 16  # they spend most of their time waiting for a batch, which needs many of them


class Network:
    """`run` is as `Graph.run`. Callers keep `jobs_a_core` threads at work for each of their cores."""

    def __init__(self, folder: Path, model: Description, device: Device) -> None:
        if device != "cpu":
            try:
                if model.peepholes:
                    raise PhonecastError("this model's LSTM has peepholes, and CUDA's has none.")
                _load_cuda()
                self.run = Batcher(Graph(folder / FLOAT_GRAPH, model, CUDA)).run
                self.device, self.jobs_a_core = "cuda", _JOBS_A_CORE_ON_A_GPU
                log.info("Using the GPU, in float32")
                return
            except PhonecastError as reason:
                if device == "cuda":
                    raise PhonecastError(f"Cannot use CUDA: {reason}") from None
                log.info("Using the CPU, in int8: %s", reason)
        self.run = Graph(folder / INT8_GRAPH, model, CPU).run
        self.device, self.jobs_a_core = "cpu", 1


def _load_cuda() -> None:
    if CUDA not in onnxruntime.get_available_providers():
        raise PhonecastError("this platform's ONNX Runtime has no CUDA support.")
    try:
        driver = ctypes.CDLL("nvcuda.dll" if sys.platform == "win32" else "libcuda.so.1")
    except OSError:
        raise PhonecastError("no NVIDIA driver is installed.") from None
    if status := driver.cuInit(0):
        raise PhonecastError(f"the NVIDIA driver found no working GPU (error {status}).")
    onnxruntime.preload_dlls()
