"""Getting the most from the machine that trains."""

import os

import torch

from models.allocator import ARENA_MAX, MMAP_MAX, TRIM_THRESHOLD, tune_malloc


def prepare_process() -> None:
    """Call before any threads start."""
    torch.set_num_threads(1)
    torch.set_flush_denormal(True)  # CTC's gradient is full of them, and they are slow
    # Hardly two batches have the same shape, so oneDNN's cache of a thousand compiled kernels only holds memory.
    os.environ.setdefault("ONEDNN_PRIMITIVE_CACHE_CAPACITY", "64")
    os.environ.setdefault("LRU_CACHE_CAPACITY", "8")
    # By default each large tensor goes back to the kernel when freed, and is faulted in again at the next step.
    tune_malloc({TRIM_THRESHOLD: 2**31 - 1, MMAP_MAX: 0, ARENA_MAX: 1})


def fast_precision(device: torch.device) -> torch.dtype:
    """bfloat16 where the hardware has it; emulated, it is slower than float32."""
    if device.type == "cuda":
        return torch.bfloat16 if torch.cuda.is_bf16_supported(including_emulation=False) else torch.float32
    return torch.bfloat16 if torch.cpu.get_capabilities().get("avx512_bf16") else torch.float32
