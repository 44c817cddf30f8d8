"""How the default recipe trains: augmented batches, two CTC losses, and a rate that falls to zero on time."""

from concurrent.futures import Executor
from copy import deepcopy
from functools import partial
from typing import Any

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
from models.training.batches import Batcher, Example, fewest_frames, with_context
from models.training.cuts import find_cuts
from models.training.data import Clips, spread
from models.training.graph import build_graph
from models.training.hardware import fast_precision
from models.training.learner import Learner, Step
from models.training.network import Network
from models.training.optimiser import Optimiser
from models.training.recipe import DefaultRecipe
from models.training.store import Clip
from models.training.timing import MOST_FRAMES, fit_timing

_FEWEST_CLIPS_A_THREAD = 4
_HOURS_FOR_FULL_RATE = 10
_AVERAGED_SHARE = 0.4  # of the starting weights
_JUDGED_FRAMES = 180_000  # of each dev set
_TIMING_FRAMES_A_STEP = 2000  # so that a short run is not followed by a long fit


class DefaultLearner(Learner):
    """Each thread augments and differentiates its own share of a batch: an LSTM's steps are too small to split."""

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
        self._shares = threads if self._device.type == "cpu" else 1
        self._precision = fast_precision(self._device)
        self._last_states = network.mean.new_zeros(network.shape.blocks, 2, 1, network.shape.hidden)
        relabelled = origin is not None and origin.labels != model.labels
        self.optimiser = Optimiser(network, recipe.optimiser.momentum, self._precision, new_output=relabelled)
        self._peak = recipe.optimiser.rate_from if origin else recipe.optimiser.rate
        self._dev = [clip for part in clips.dev.values() for clip in spread(part, _JUDGED_FRAMES)]
        self._start, cuts = None, None
        if origin and not relabelled:
            # At the full rate, minutes of speech erase what the model knew.
            self._peak *= min(1, clips.hours(model) / _HOURS_FOR_FULL_RATE) ** 0.5
            self._start = deepcopy(network.state_dict())
            cuts = partial(find_cuts, network, model, pool) if network.timing else None
        self._augmenter = Augmenter(recipe.augment, model.features, clips.noise)
        self._batcher = Batcher(clips.train, cuts, self._augmenter, recipe, model.features)
        self._random = np.random.default_rng([recipe.seed, model.run.steps, int(model.run.fingerprint, 16)])
        self._groups = self._batcher.groups(self._random)

    def step(self, run: Run) -> Step:
        batching, settings, random = self._recipe.batches, self._recipe.optimiser, self._random
        done, examples = run.minutes / self._recipe.minutes, next(self._groups)
        count = max(1, min(self._shares, len(examples) // _FEWEST_CLIPS_A_THREAD))
        window = (
            int(random.integers(min(batching.window), max(batching.window) + 1))
            if random.random() < batching.windowed
            else None
        )
        choose = self._continued or done >= batching.choose_after
        relaxed = done > 1 - settings.relaxed
        shares = [
            self._pool.submit(self._differentiate, examples[number::count], window, choose, relaxed, own)
            for number, own in enumerate(random.spawn(count))
        ]
        gradients, losses, phonemes, states = zip(*(share.result() for share in shares), strict=True)
        self._last_states = states[0]
        for weight, first, *others in zip(self.optimiser.weights, *gradients, strict=True):
            weight.grad = sum(others, first)
        warmth = max((run.steps + 1) / settings.warm_up_steps, 10 * done)
        rate = self._peak * min(1.0, warmth, (1 - done) / settings.cool_down)
        self.optimiser.step(rate, 0 if relaxed else settings.decay, self._pool)
        return Step(float(sum(losses) / max(1, sum(phonemes))), self._batcher.seconds(examples))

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
        self, examples: list[Example], window: int | None, choose: bool, relaxed: bool, random: Generator
    ) -> tuple[tuple[Tensor, ...], float, int, Tensor]:
        """With `choose`, targets follow the pronunciations that were heard. `relaxed` masks and drops nothing."""
        batch = self._batcher.batch(examples, random)
        carried = random.random(len(examples)) < self._recipe.batches.carried
        state = self._last_states[:, :, random.integers(self._last_states.shape[2], size=len(examples))]
        mfcc, mask, fresh = (torch.from_numpy(a).to(self._device) for a in (batch.mfcc, batch.keep, ~carried[:, None]))
        state = state.nan_to_num().masked_fill(fresh, 0)
        keep, dropout = (None, 0) if relaxed else (mask, self._recipe.optimiser.dropout)
        with torch.autocast(self._device.type, torch.bfloat16, enabled=self._precision == torch.bfloat16):
            outputs = self.network(mfcc, keep, state, window, dropout)
        if choose:
            targets = list(map(closest_pronunciation, batch.words, map(self._heard, outputs.log_probs.unbind(1))))
        else:
            targets = list(map(first_pronunciation, batch.words))
        classes = torch.tensor(
            [number for target in targets for number in self._model.classes(target)], dtype=torch.long
        )
        lengths = torch.full([len(targets)], len(outputs.log_probs)), torch.tensor(list(map(len, targets)))
        final, halfway = (
            functional.ctc_loss(log_probs, classes.to(self._device), *lengths, reduction="sum", zero_infinity=True)
            for log_probs in (outputs.log_probs, outputs.halfway)
        )
        # A fixed divisor, so that every phoneme weighs the same whatever the size of its batch.
        loss = final.lerp(halfway, self._recipe.optimiser.halfway_loss) / (20 * self._recipe.batches.seconds)
        return torch.autograd.grad(loss, self.optimiser.weights), final.item(), len(classes), outputs.state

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
