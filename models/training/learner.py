"""One step of gradient descent on the CTC loss, and what the network makes of whole clips as it stands."""

from collections.abc import Sequence
from concurrent.futures import Executor

import numpy as np
import torch
from numpy.random import Generator
from rapidfuzz.distance import Levenshtein
from torch import Tensor
from torch.nn import functional

from decoders.likelihood import likeliest_path
from decoders.paths import Decoding, collapse
from models.folder import Description
from models.lexicon import Word
from models.scoring import closest_pronunciation, first_pronunciation
from models.training.batches import Batcher, Example, fewest_frames, with_context
from models.training.hardware import fast_precision
from models.training.network import Network
from models.training.optimiser import Optimiser
from models.training.recipe import Recipe
from models.training.store import Clip

_FEWEST_CLIPS_A_THREAD = 4


class Learner:
    """Each thread augments and differentiates its own share of a batch: an LSTM's steps are too small to split."""

    def __init__(self, network: Network, model: Description, recipe: Recipe, pool: Executor, threads: int) -> None:
        self.network, self._model, self._recipe, self._pool = network, model, recipe, pool
        self._device = network.mean.device
        self._shares = threads if self._device.type == "cpu" else 1
        self._precision = fast_precision(self._device)
        self._last_states = network.mean.new_zeros(network.shape.blocks, 2, 1, network.shape.hidden)
        self.optimiser = Optimiser(network, recipe.optimiser, self._precision)

    def step(self, batcher: Batcher, examples: list[Example], rate: float, choose: bool, random: Generator) -> float:
        """Returns the loss for each phoneme. With `choose`, targets follow the pronunciations that were heard."""
        count = max(1, min(self._shares, len(examples) // _FEWEST_CLIPS_A_THREAD))
        batching = self._recipe.batches
        window = (
            int(random.integers(min(batching.window), max(batching.window) + 1))
            if random.random() < batching.windowed
            else None
        )
        shares = [
            self._pool.submit(self._differentiate, batcher, examples[number::count], window, choose, own)
            for number, own in enumerate(random.spawn(count))
        ]
        gradients, losses, phonemes, states = zip(*(share.result() for share in shares), strict=True)
        self._last_states = states[0]
        for weight, first, *others in zip(self.optimiser.weights, *gradients, strict=True):
            weight.grad = sum(others, first)
        self.optimiser.step(rate, self._pool)
        return float(sum(losses) / max(1, sum(phonemes)))

    def error_rate(self, clips: Sequence[Clip]) -> float:
        """By best path, scored as `phonecast evaluate` scores."""
        errors, phonemes = zip(*self._pool.map(self._errors, clips), strict=True)
        return float(sum(errors) / sum(phonemes))

    def spikes(self, clips: Sequence[Clip]) -> list[Decoding]:
        """Where the network places each phoneme of the clips' transcripts."""
        return list(self._pool.map(self._spikes, clips))

    def _differentiate(
        self, batcher: Batcher, examples: list[Example], window: int | None, choose: bool, random: Generator
    ) -> tuple[tuple[Tensor, ...], float, int, Tensor]:
        batch = batcher.batch(examples, random)
        carried = random.random(len(examples)) < self._recipe.batches.carried
        state = self._last_states[:, :, random.integers(self._last_states.shape[2], size=len(examples))]
        mfcc, keep, fresh = (torch.from_numpy(a).to(self._device) for a in (batch.mfcc, batch.keep, ~carried[:, None]))
        with torch.autocast(self._device.type, torch.bfloat16, enabled=self._precision == torch.bfloat16):
            outputs = self.network(
                mfcc, keep, state.nan_to_num().masked_fill(fresh, 0), window, self._recipe.optimiser.dropout
            )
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

    def _errors(self, clip: Clip) -> tuple[int, int]:
        heard, words = self._heard(self._listen(clip)), clip.utterance.words
        return Levenshtein.distance(closest_pronunciation(words, heard), heard), len(first_pronunciation(words))

    def _spikes(self, clip: Clip) -> Decoding:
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

    def _heard(self, log_probs: Tensor) -> list[str]:
        return [self._model.labels[number - 1] for number in collapse(log_probs.argmax(1).cpu().numpy(), 0).labels]
