"""The training loop. Its schedule is measured in minutes, so that it ends on time on any machine."""

import time

import numpy as np
from rich.progress import Progress

from models.folder import Run
from models.training.data import spread
from models.training.learner import Learner
from models.training.store import Clip
from models.training.workspace import Workspace

_DEV_FRAMES = 60_000  # of each dev set, for the reports along the way
_REPORTS = 20
_CHECKPOINT_MINUTES = 1.0  # or a twentieth of the schedule, if that is shorter


def run_schedule(
    learner: Learner, dev: dict[str, list[Clip]], minutes: float, run: Run, workspace: Workspace, progress: Progress
) -> Run:
    """Trains from where `run` stands until the time is up or the learner stops, and returns where it then stands."""
    dev = {name: spread(part, _DEV_FRAMES) for name, part in dev.items()}
    report_every = max(minutes / _REPORTS, min(1.0, minutes / 4))
    save_every = min(_CHECKPOINT_MINUTES, minutes / _REPORTS)
    task = progress.add_task("Training", total=minutes, completed=int(run.minutes))
    began, reported, saved, losses = time.monotonic() - 60 * run.minutes, run, run, []
    while not run.is_over(minutes):
        step = learner.step(run)
        losses.append(step.loss)
        run = Run(
            fingerprint=run.fingerprint,
            minutes=(time.monotonic() - began) / 60,
            steps=run.steps + 1,
            hours_heard=run.hours_heard + step.seconds / 3600,
            stopped_early=step.stop,
        )
        progress.update(task, completed=run.minutes)
        if step.news:
            progress.print(step.news)
        ended = run.is_over(minutes)
        if ended or run.minutes - saved.minutes >= save_every:
            workspace.save_checkpoint({"run": run.model_dump(), **learner.state_dict()})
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
