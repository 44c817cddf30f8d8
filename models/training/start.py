"""Where a run starts: the recipe's network and learner, with random weights or another model's."""

from collections.abc import Sequence
from concurrent.futures import Executor
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import torch

from models.errors import PhonecastError
from models.folder import FLOAT_GRAPH, Description, PaperShape, Run, Shape, read_description
from models.training.data import Clips, spread
from models.training.default_learner import DefaultLearner
from models.training.learner import Learner
from models.training.network import CONTEXT_FRAMES, FRAMES_PER_STEP, Network, TimingHead
from models.training.nodes import read_weights
from models.training.paper.inputs import DELTA_REACH, clip_inputs
from models.training.paper.learner import PaperLearner
from models.training.paper.network import PaperNetwork
from models.training.recipe import DefaultRecipe, PaperRecipe, Recipe
from models.training.store import Clip

_STATISTICS_FRAMES = 200_000
_CUT_THRESHOLDS = {DefaultRecipe: 0.97, PaperRecipe: 0.9999}


def new_description(
    name: str, labels: tuple[str, ...], recipe: Recipe, origin: Description | None, run: Run
) -> Description:
    own: dict[str, Any] = {"name": name, "labels": labels, "cut_threshold": _CUT_THRESHOLDS[type(recipe)], "run": run}
    if origin:
        if type(origin.shape) is not type(recipe.shape):
            fitting = "paper" if origin.peepholes else "default"
            raise PhonecastError(
                f"{origin.name} has another recipe's network: train it with {fitting}, or drop --from."
            )
        weights = origin.score_weights if labels == origin.labels else ()  # there is one for each label
        return origin.model_copy(update=own | {"score_weights": weights})
    described = partial(Description, features=recipe.features, shape=recipe.shape, **own)
    if isinstance(recipe, DefaultRecipe):
        return described(frames_per_step=FRAMES_PER_STEP, context_frames=CONTEXT_FRAMES)
    return described(format_version=2, frames_per_step=1, context_frames=DELTA_REACH)


def new_learner(
    model: Description,
    recipe: Recipe,
    clips: Clips,
    start: Path | None,
    origin: Description | None,
    pool: Executor,
    threads: int,
) -> Learner:
    """`start` is the model folder whose weights to take, and `origin` the model that --from names."""
    if isinstance(recipe, PaperRecipe):
        return PaperLearner(_paper_network(model, recipe, clips.train, start), model, recipe, clips, pool)
    network = default_network(model, clips.train, start).to("cuda" if torch.cuda.is_available() else "cpu")
    return DefaultLearner(network, model, recipe, clips, origin, pool, threads)


def default_network(model: Description, clips: Sequence[Clip], start: Path | None) -> Network:
    assert isinstance(model.shape, Shape)
    network = Network(model.shape, model.features.filters, len(model.labels) + 1)
    if start:
        weights = read_weights(start / FLOAT_GRAPH)
        if "timing.output.weight" in weights:
            network.timing = TimingHead(model.features.filters, len(model.labels) + 1)
        _take(network, weights, read_description(start).labels, model.labels)
    else:
        log_mel = np.log(np.concatenate([clip.energies() for clip in spread(clips, _STATISTICS_FRAMES)]))
        network.mean.copy_(torch.from_numpy(log_mel.mean(axis=0, dtype=np.float64)))
        network.scale.fill_(1 / max(1.0, float(log_mel.std())))  # one for all bands, which keeps a gain a plain shift
    return network


def _paper_network(model: Description, recipe: PaperRecipe, clips: Sequence[Clip], start: Path | None) -> PaperNetwork:
    assert isinstance(model.shape, PaperShape)
    network = PaperNetwork(model.shape, len(model.labels) + 1)
    for weight in network.parameters():
        torch.nn.init.uniform_(weight, -recipe.descent.initial_weights, recipe.descent.initial_weights)
    if start:
        _take(network, read_weights(start / FLOAT_GRAPH), read_description(start).labels, model.labels)
    else:
        each = (clip_inputs(clip, model).astype(np.float64) for clip in clips)
        sums = np.sum([(inputs.sum(axis=0), (inputs**2).sum(axis=0)) for inputs in each], axis=0)
        mean, square = torch.from_numpy(sums / sum(clip.frames for clip in clips))
        network.mean.copy_(mean)
        network.scale.copy_((square - mean**2).clamp(min=1e-6).rsqrt())
    return network


def _take(
    network: torch.nn.Module, weights: dict[str, torch.Tensor], theirs: Sequence[str], ours: Sequence[str]
) -> None:
    """With another label set, the output layers are new but for the labels that both sets have."""
    known = {label: row for row, label in enumerate((None, *theirs))}
    shared = {row: known[label] for row, label in enumerate((None, *ours)) if label in known}
    for name, fresh in network.state_dict().items():
        if "output" in name.split("."):
            fresh[list(shared)] = weights[name][list(shared.values())]
            weights[name] = fresh
    network.load_state_dict(weights)
