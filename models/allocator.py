"""Settings of glibc's malloc, which elsewhere do nothing."""

import ctypes
import platform

TRIM_THRESHOLD, MMAP_MAX, ARENA_MAX = -1, -4, -8  # from malloc.h


def tune_malloc(settings: dict[int, int]) -> None:
    """Call before any threads start."""
    if platform.libc_ver()[0] == "glibc":
        for option, value in settings.items():
            ctypes.CDLL(None).mallopt(option, value)
