"""Joins the work of many requests and streams into batches: one short recording cannot fill a GPU.

Only a float graph may be given: int8 scales depend on the whole batch, so one user would change another's result.
"""

import threading
import time
from collections.abc import Sequence
from concurrent.futures import Future, ThreadPoolExecutor

from models.graph import Graph, Lane, Outputs

_WAIT_SECONDS = 0.002  # for company; a batch also stays open while the ones before it run
_MOST_STEPS = 2**16  # in a batch, which bounds the GPU's memory
_SMALLEST_BUCKET = 32  # steps; each bucket holds lanes up to twice as long as the one before

_Kind = tuple[int, int | None]  # a bucket, and the chunk, which a batch has only one of


class Batcher:
    def __init__(self, graph: Graph, wait: float = _WAIT_SECONDS) -> None:
        self._graph, self._wait = graph, wait
        self._lock = threading.Lock()
        self._open: dict[_Kind, tuple[list[Lane], Future[list[Outputs]]]] = {}
        self._device = ThreadPoolExecutor(1, "batches")

    def run(self, lanes: Sequence[Lane], chunk: int | None = None) -> list[Outputs]:
        """As `Graph.run`, in a batch with whatever else is of like length."""
        bucket = max(_SMALLEST_BUCKET, 1 << (max(map(self._graph.steps, lanes)) - 1).bit_length())
        kind = bucket, chunk
        with self._lock:
            if kind not in self._open or (len(self._open[kind][0]) + len(lanes)) * bucket > _MOST_STEPS:
                batch: list[Lane] = []
                self._open[kind] = batch, self._device.submit(self._close, kind, batch, time.monotonic() + self._wait)
            batch, outputs = self._open[kind]
            first = len(batch)
            batch += lanes
        return outputs.result()[first : first + len(lanes)]

    def _close(self, kind: _Kind, batch: list[Lane], due: float) -> list[Outputs]:
        time.sleep(max(0, due - time.monotonic()))
        with self._lock:
            if self._open[kind][0] is batch:
                del self._open[kind]
        return self._graph.run(batch, kind[1])
