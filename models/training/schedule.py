"""The training loop. Its schedule is measured in minutes, so that it ends on time on any machine."""

import time

import numpy as np
from rich.progress import Progress

from models.folder import Run
from models.training.batches import Batcher
from models.training.data import spread
from models.training.learner import Learner
from models.training.recipe import Optimising, Recipe
from models.training.store import Clip
from models.training.workspace import Workspace

_DEV_FRAMES = 60_000  # of each dev set, for the reports along the way
_REPORTS = 20
_CHECKPOINT_MINUTES = 1.0  # or a twentieth of the schedule, if that is shorter


def _rate_share(settings: Optimising, step: int, done: float) -> float:
    return min(1.0, max((step + 1) / settings.warm_up_steps, 10 * done), (1 - done) / settings.cool_down)


def run_schedule(
    learner: Learner,
    batcher: Batcher,
    dev: dict[str, list[Clip]],
    recipe: Recipe,
    run: Run,
    peak: float,
    continued: bool,
    workspace: Workspace,
    progress: Progress,
) -> Run:
    """Trains from where `run` stands to the end, and returns where it then stands."""
    random = np.random.default_rng([recipe.seed, run.steps, int(run.fingerprint, 16)])
    groups = batcher.groups(random)
    dev = {name: spread(part, _DEV_FRAMES) for name, part in dev.items()}
    report_every = max(recipe.minutes / _REPORTS, min(1.0, recipe.minutes / 4))
    save_every = min(_CHECKPOINT_MINUTES, recipe.minutes / _REPORTS)
    task = progress.add_task("Training", total=recipe.minutes, completed=int(run.minutes))
    began, reported, saved, losses = time.monotonic() - 60 * run.minutes, run, run, []
    while run.minutes < recipe.minutes:
        done, examples = run.minutes / recipe.minutes, next(groups)
        rate = peak * _rate_share(recipe.optimiser, run.steps, done)
        losses.append(learner.step(batcher, examples, rate, continued or done >= recipe.batches.choose_after, random))
        run = Run(
            fingerprint=run.fingerprint,
            minutes=(time.monotonic() - began) / 60,
            steps=run.steps + 1,
            hours_heard=run.hours_heard + batcher.seconds(examples) / 3600,
        )
        progress.update(task, completed=run.minutes)
        ended = run.minutes >= recipe.minutes
        if ended or run.minutes - saved.minutes >= save_every:
            states = {"network": learner.network.state_dict(), "optimiser": learner.optimiser.state_dict()}
            workspace.save_checkpoint({"run": run.model_dump(), **states})
            saved = run
        if ended or run.minutes - reported.minutes >= report_every:
            speed = 60 * (run.hours_heard - reported.hours_heard) / (run.minutes - reported.minutes)
            rates = ", ".join(f"{learner.error_rate(part):.1%} ({name})" for name, part in dev.items())
            progress.print(
                f"{run.minutes:.1f} min, step {run.steps}, {speed:.0f} times real time, "
                f"loss {np.mean(losses):.3f}, dev error rate {rates}"
            )
            reported, losses = run, []
    progress.remove_task(task)
    return run
