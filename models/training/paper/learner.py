"""How the paper trains (section 5.2): momentum descent on noisy inputs, stopped early by the dev set."""

import math
from concurrent.futures import Executor
from copy import deepcopy
from dataclasses import asdict, dataclass
from typing import Any

import numpy as np
import onnx
import torch
from torch import Tensor

from models.errors import PhonecastError
from models.folder import Description, Run
from models.scoring import first_pronunciation
from models.training.data import Clips
from models.training.learner import Learner, Step
from models.training.paper.graph import build_graph
from models.training.paper.inputs import clip_inputs
from models.training.paper.network import PaperNetwork, ctc_loss, padded
from models.training.recipe import PaperRecipe
from models.training.store import Clip


@dataclass
class _Best:
    """The dev set's records so far."""

    weights: dict[str, Tensor]
    result: tuple[float, float] = (math.inf, math.inf)  # the error rate of those weights, and their loss to break ties
    loss: float = math.inf  # the least of any weights: it falls for many epochs before the first label is right
    epoch: int = 0  # the last to set a record


class PaperLearner(Learner):
    """The order and the noise depend on the step alone, so a resumed run is the run that was stopped."""

    network: PaperNetwork

    def __init__(
        self, network: PaperNetwork, model: Description, recipe: PaperRecipe, clips: Clips, pool: Executor
    ) -> None:
        super().__init__(model, pool)
        self.network, self._seed, self._descent = network, recipe.seed, recipe.descent
        self._train, self._dev = clips.train, [clip for part in clips.dev.values() for clip in part]
        self._steps_an_epoch = -(-len(clips.train) // recipe.descent.batch)
        self._optimiser = torch.optim.SGD(network.parameters(), recipe.descent.rate, recipe.descent.momentum)
        self._best = _Best(deepcopy(network.state_dict()))
        if model.run.steps:  # the weights of a finished run are its best, and must stay so unless they are beaten
            self._judge(model.run.steps // self._steps_an_epoch)

    def step(self, run: Run) -> Step:
        epoch, place = divmod(run.steps, self._steps_an_epoch)
        order = np.random.default_rng([self._seed, epoch]).permutation(len(self._train))
        clips = [self._train[number] for number in order[place * self._descent.batch :][: self._descent.batch]]
        inputs, lengths = padded([clip_inputs(clip, self._model) for clip in clips])
        noise = np.random.default_rng([self._seed, epoch, place, 1]).standard_normal(inputs.shape, np.float32)
        log_probs = self.network(inputs, lengths, self._descent.input_noise * torch.from_numpy(noise))
        targets = list(map(self._target, clips))
        loss = ctc_loss(log_probs.double(), lengths, targets)  # in float32, thousands of nats leave the gradient rough
        if not loss.isfinite():
            raise PhonecastError(
                "Training has diverged: lower descent.rate or descent.batch, and choose another --out."
            )
        self._optimiser.zero_grad()
        torch.autograd.backward(loss)
        self._optimiser.step()

        step = Step(loss.item() / sum(map(len, targets)), int(lengths.sum()) * self._model.features.frame_seconds)
        if place + 1 < self._steps_an_epoch:
            return step
        error_rate, dev_loss = self._judge(epoch + 1)
        stop = epoch + 1 - self._best.epoch >= self._descent.patience
        news = f"Epoch {epoch + 1}: dev loss {dev_loss:.3f}, dev error rate {error_rate:.1%}"
        return step._replace(news=news + stop * f"; no better since epoch {self._best.epoch}, so stopping", stop=stop)

    def state_dict(self) -> dict[str, Any]:
        states = {"network": self.network.state_dict(), "optimiser": self._optimiser.state_dict()}
        return states | {"best": asdict(self._best)}

    def load_state_dict(self, state: dict[str, Any]) -> None:
        self.network.load_state_dict(state["network"])
        self._optimiser.load_state_dict(state["optimiser"])
        self._best = _Best(**state["best"])

    def finish(self, run: Run) -> None:
        if run.steps % self._steps_an_epoch:  # the time ran out within an epoch
            self._judge(run.steps // self._steps_an_epoch)
        self.network.load_state_dict(self._best.weights)

    def graph(self, int8: bool) -> onnx.ModelProto:
        return build_graph(self.network, self._model.features.filters, int8)

    def _judge(self, epoch: int) -> tuple[float, float]:
        """The dev set's error rate and loss for each phoneme. Keeps the weights if they are the best yet."""
        errors, phonemes, total = np.sum([self._score(clip) for clip in self._dev], axis=0).tolist()
        result = errors / phonemes, total / phonemes
        if result < self._best.result:
            self._best.weights, self._best.result, self._best.epoch = deepcopy(self.network.state_dict()), result, epoch
        if result[1] < self._best.loss:
            self._best.loss, self._best.epoch = result[1], epoch
        return result

    def _score(self, clip: Clip) -> tuple[int, int, float]:
        log_probs = self._listen(clip)
        loss = ctc_loss(log_probs[:, None], torch.tensor([clip.frames]), [self._target(clip)])
        return *self._errors(clip, log_probs), loss.item()

    def _target(self, clip: Clip) -> list[int]:
        return self._model.classes(first_pronunciation(clip.utterance.words))

    @torch.no_grad()
    def _listen(self, clip: Clip) -> Tensor:
        log_probs: Tensor = self.network(*padded([clip_inputs(clip, self._model)]))[:, 0]
        return log_probs
