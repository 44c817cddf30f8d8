"""Where batches are augmented. A feed gives the shares of one batch after another, each as a call that returns it."""

from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

from numpy.random import Generator
from torch.utils.data import DataLoader, IterableDataset, get_worker_info

from models.training.batches import Batch, Batcher

_FEWEST_CLIPS_A_SHARE = 4

Feed = Iterator[list[Callable[[], Batch]]]


def on_demand(batcher: Batcher, threads: int, random: Generator) -> Feed:
    """For a CPU, where each thread makes and differentiates its own share: an LSTM's steps are too small to split."""
    for examples in batcher.groups(random):
        count = max(1, min(threads, len(examples) // _FEWEST_CLIPS_A_SHARE))
        yield [partial(batcher.batch, examples[number::count], own) for number, own in enumerate(random.spawn(count))]


def made_ahead(batcher: Batcher, threads: int, random: Generator) -> Feed:
    """For a GPU, which takes whole batches, and faster than one core makes them."""
    batcher.find_all_cuts()  # other processes cannot use the network
    batches = _Batches(batcher, random.spawn(threads))
    for batch in DataLoader(batches, batch_size=None, num_workers=threads - 1, collate_fn=_same):
        yield [partial(_same, batch)]


class _Batches(IterableDataset[Batch]):
    def __init__(self, batcher: Batcher, randoms: list[Generator]) -> None:
        self._batcher, self._randoms = batcher, randoms

    def __iter__(self) -> Iterator[Batch]:
        worker = get_worker_info()
        random = self._randoms[worker.id if worker else 0]
        return (self._batcher.batch(examples, random) for examples in self._batcher.groups(random))


def _same(batch: Any) -> Any:
    return batch
