"""How the default recipe trains: augmented batches, two CTC losses, and a rate that falls to zero on time."""

from collections.abc import Callable
from concurrent.futures import Executor
from copy import deepcopy
from functools import partial
from itertools import chain
from typing import Any, NamedTuple

import numpy as np
import onnx
import torch
from numpy.random import Generator
from torch import Tensor
from torch.nn import functional

from decoders.likelihood import likeliest_path
from decoders.paths import Decoding, collapse
from models.folder import Description, Run
from models.lexicon import Word
from models.scoring import closest_pronunciation, first_pronunciation
from models.training.augment import Augmenter
from models.training.batches import Batch, Batcher, fewest_frames, with_context
from models.training.cuts import find_cuts
from models.training.data import Clips, spread
from models.training.feeds import made_ahead, on_demand
from models.training.graph import build_graph
from models.training.hardware import fast_precision
from models.training.learner import Learner, Step
from models.training.network import Network
from models.training.optimiser import Optimiser
from models.training.recipe import DefaultRecipe
from models.training.store import Clip
from models.training.targets import spelt, target
from models.training.timing import MOST_FRAMES, fit_timing

_HOURS_FOR_FULL_RATE = 10
_AVERAGED_SHARE = 0.4  # of the starting weights
_JUDGED_FRAMES = 180_000  # of each dev set
_TIMING_FRAMES_A_STEP = 2000  # so that a short run is not followed by a long fit


class _Share(NamedTuple):
    gradients: tuple[Tensor, ...]
    loss: float
    phonemes: int
    seconds: float
    states: Tensor


def _disagreement(log_probs: Tensor) -> Tensor:
    """Between the batch's two halves, each as the other's teacher: CR-CTC (Yao et al., 2025)."""
    other = log_probs.detach().roll(log_probs.shape[1] // 2, 1)
    return functional.kl_div(log_probs, other, reduction="sum", log_target=True)


class DefaultLearner(Learner):
    network: Network

    def __init__(
        self,
        network: Network,
        model: Description,
        recipe: DefaultRecipe,
        clips: Clips,
        origin: Description | None,
        pool: Executor,
        threads: int,
    ) -> None:
        """`model.run` is where training stands, and `origin` is the model that --from names."""
        super().__init__(model, pool)
        self.network, self._recipe, self._clips, self._continued = network, recipe, clips.train, origin is not None
        self._device = network.mean.device
        self._precision = fast_precision(self._device)
        self._last_states = network.mean.new_zeros(network.shape.blocks, 2, 1, network.shape.hidden)
        self.optimiser = Optimiser(network, recipe.optimiser.momentum, self._precision)
        self._peak = recipe.optimiser.rate_from if origin else recipe.optimiser.rate
        self._dev = [clip for part in clips.dev.values() for clip in spread(part, _JUDGED_FRAMES)]
        self._start, cuts = None, None
        if origin and origin.labels == model.labels:
            # At the full rate, minutes of speech erase what the model knew.
            self._peak *= min(1, clips.hours(model) / _HOURS_FOR_FULL_RATE) ** 0.5
            self._start = deepcopy(network.state_dict())
            cuts = partial(find_cuts, network, model, pool) if network.timing else None
        self._augmenter = Augmenter(recipe.augment, model.features, clips.noise)
        batcher = Batcher(clips.train, cuts, self._augmenter, recipe, model)
        self._random = np.random.default_rng([recipe.seed, model.run.steps, int(model.run.fingerprint, 16)])
        self._feed = (on_demand if self._device.type == "cpu" else made_ahead)(batcher, threads, self._random)

    def step(self, run: Run) -> Step:
        batching, settings, random = self._recipe.batches, self._recipe.optimiser, self._random
        done, shares = run.minutes / self._recipe.minutes, next(self._feed)
        window = (
            int(random.integers(min(batching.window), max(batching.window) + 1))
            if random.random() < batching.windowed
            else None
        )
        choose = self._continued or done >= batching.choose_after
        relaxed = done > 1 - settings.relaxed
        results = self._pool.map(
            partial(self._differentiate, window, choose, relaxed), shares, random.spawn(len(shares))
        )
        gradients, losses, phonemes, seconds, states = zip(*results, strict=True)
        self._last_states = states[0]
        for weight, first, *others in zip(self.optimiser.weights, *gradients, strict=True):
            weight.grad = sum(others, first)
        warmth = max((run.steps + 1) / settings.warm_up_steps, 10 * done)
        rate = self._peak * min(1.0, warmth, (1 - done) / settings.cool_down)
        self.optimiser.step(rate, 0 if relaxed else settings.decay, self._pool)
        return Step(float(sum(losses) / max(1, sum(phonemes))), sum(seconds))

    def state_dict(self) -> dict[str, Any]:
        return {"network": self.network.state_dict(), "optimiser": self.optimiser.state_dict()}

    def load_state_dict(self, state: dict[str, Any]) -> None:
        self.network.load_state_dict(state["network"])
        self.optimiser.load_state_dict(state["optimiser"])

    def finish(self, run: Run) -> None:
        if self._start:
            self._average_with(self._start)
        sample = spread(self._clips, min(MOST_FRAMES, run.steps * _TIMING_FRAMES_A_STEP))
        spikes = list(self._pool.map(self._spikes, sample))
        fit_timing(self.network, sample, spikes, self._augmenter, self._model.features)

    def graph(self, int8: bool) -> onnx.ModelProto:
        return build_graph(self.network, int8)

    def _average_with(self, start: dict[str, Tensor]) -> None:
        """Weights between a run's two ends often beat both. The dev speech decides."""
        trained, error_rate = deepcopy(self.network.state_dict()), self.error_rate(self._dev)
        self.network.load_state_dict({name: end.lerp(start[name], _AVERAGED_SHARE) for name, end in trained.items()})
        if self.error_rate(self._dev) >= error_rate:
            self.network.load_state_dict(trained)

    def _differentiate(
        self, window: int | None, choose: bool, relaxed: bool, share: Callable[[], Batch], random: Generator
    ) -> _Share:
        """With `choose`, targets follow the pronunciations that were heard. `relaxed` masks and drops nothing."""
        batch, settings = share(), self._recipe.optimiser
        mfcc, keep, words = batch.mfcc.to(self._device), batch.keep.to(self._device), batch.words
        twice = settings.consistency > 0 and not relaxed
        if twice:
            mfcc, keep, words = torch.cat([mfcc, mfcc]), torch.cat([keep, keep.roll(1, 0)]), words * 2
        fresh = torch.from_numpy(random.random((len(words), 1)) >= self._recipe.batches.carried).to(self._device)
        state = self._last_states[:, :, random.integers(self._last_states.shape[2], size=len(words))]
        state = state.nan_to_num().masked_fill(fresh, 0)
        with torch.autocast(self._device.type, torch.bfloat16, enabled=self._precision == torch.bfloat16):
            outputs = self.network(mfcc, None if relaxed else keep, state, window, 0 if relaxed else settings.dropout)
        paths = outputs.log_probs.argmax(2).T.cpu().numpy()
        targets = [
            target(said, spelt(collapse(path, 0).labels) if choose else None)
            for said, path in zip(words, paths, strict=True)
        ]
        classes = torch.from_numpy(np.fromiter(chain(*targets), np.int64)).to(self._device)
        lengths = torch.full([len(targets)], len(outputs.log_probs)), torch.tensor(list(map(len, targets)))
        final, halfway = (
            functional.ctc_loss(log_probs, classes, *lengths, reduction="sum", zero_infinity=True)
            for log_probs in (outputs.log_probs, outputs.halfway)
        )
        loss = final.lerp(halfway, settings.halfway_loss)
        if twice:
            loss = (loss + settings.consistency * _disagreement(outputs.log_probs)) / 2
        # A fixed divisor, so that every phoneme weighs the same whatever the size of its batch.
        gradients = torch.autograd.grad(loss / (20 * self._recipe.batches.seconds), self.optimiser.weights)
        return _Share(gradients, final.item(), len(classes), batch.seconds, outputs.state)

    def _spikes(self, clip: Clip) -> Decoding:
        """Where the network places each phoneme of the clip's transcript."""
        log_probs = self._listen(clip)
        said = closest_pronunciation(clip.utterance.words, self._heard(log_probs))
        if fewest_frames([Word((said,))]) > clip.frames:
            said = first_pronunciation(clip.utterance.words)
        return collapse(likeliest_path(log_probs.double().cpu().numpy(), np.array(self._model.classes(said)), 0), 0)

    @torch.no_grad()
    def _listen(self, clip: Clip) -> Tensor:
        mfcc = torch.from_numpy(with_context(clip.energies()[None], self._model.features))
        log_probs: Tensor = self.network(mfcc.to(self._device)).log_probs[:, 0]
        return log_probs
