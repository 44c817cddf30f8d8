"""Figures 1 and 4, for one short training utterance. Each label keeps its colour throughout."""

from pathlib import Path

import numpy as np
from matplotlib import colormaps
from matplotlib.axes import Axes
from matplotlib.figure import Figure

import decoders
from benchmarks.paper.ctc import Ctc
from benchmarks.paper.data import FEATURES, Speech
from benchmarks.paper.hmm import Alignment
from benchmarks.paper.network import Blstm
from benchmarks.speech import RATE, samples_of

_LABELS = 15  # enough to show the pattern, and few enough to read
_CANDIDATES = 20
_DPI = 110


class Figures:
    def __init__(self, speech: Speech, ctc: Ctc, alignments: dict[int, Alignment]) -> None:
        """Of the utterances of about the right length, it draws the one that CTC has learnt best."""
        self._speech, self._ctc = speech, ctc
        network, targets = ctc.network(ctc.epochs), {n: speech.target(speech.train[n]) for n in alignments}
        number = max(
            sorted(targets, key=lambda n: abs(len(targets[n]) - _LABELS))[:_CANDIDATES],
            key=lambda n: decoders.log_likelihood(network.listen(speech.train[n]), targets[n]),
        )
        self._example, self._target, self._alignment = speech.train[number], targets[number], alignments[number]
        palette = [*colormaps["tab10"](range(10)), *colormaps["Dark2"](range(8))]
        self._colours = {label: palette[n % len(palette)] for n, label in enumerate(dict.fromkeys(self._target))}

    def outputs(self, framewise: Blstm, path: Path) -> None:
        """Figure 1."""
        figure = Figure((10, 5.5), layout="constrained")
        sound, frames, spikes = figure.subplots(3, sharex=True, height_ratios=[1, 2, 2])
        samples = samples_of(self._example.utterance)
        sound.plot(np.arange(len(samples)) / RATE, samples, color="0.3", linewidth=0.4)
        sound.set(ylabel="Waveform", yticks=[])
        sound.set_title(f"“{self._example.utterance.text.strip().capitalize()}”" * (not self._speech.is_timit))

        self._curves(frames, np.exp(framewise.listen(self._example)))
        ends = self._alignment[:, 1].cumsum()
        starts = ends - self._alignment[:, 1]
        frames.vlines(FEATURES.boundary_seconds(starts[1:]), 0, 1, color="0.8", linewidth=0.7, zorder=0)
        self._name(frames, self._alignment[:, 0], starts, ends)

        log_probs = self._ctc.network(self._ctc.epochs).listen(self._example)
        self._curves(spikes, np.exp(log_probs))
        heard = decoders.best_path(log_probs)
        self._name(spikes, *map(np.array, (heard.labels, heard.starts, heard.ends)))
        frames.set(ylabel="Framewise", ylim=(0, 1.2), yticks=[0, 1])
        spikes.set(ylabel="CTC", ylim=(0, 1.2), yticks=[0, 1], xlabel="Seconds")
        figure.savefig(path, dpi=_DPI)

    def error_signal(self, path: Path) -> None:
        """Figure 4. As in the paper, an error above the axis raises its output, so this is minus the derivative."""
        figure = Figure((10, 6), layout="constrained")
        rows = figure.subplots(3, 2, sharex=True, sharey="col")
        for (outputs, errors), epochs in zip(rows, (0, 1, self._ctc.epochs), strict=True):
            log_probs = self._ctc.network(epochs).listen(self._example)
            self._curves(outputs, np.exp(log_probs))
            self._curves(errors, -decoders.error_signal(log_probs, self._target))
            outputs.set(ylabel=f"After epoch {epochs}" if epochs else "Untrained", ylim=(0, 1.05))
        for column, title in enumerate(("Outputs", "Error signal")):
            rows[0, column].set_title(title)
            rows[-1, column].set_xlabel("Seconds")
        figure.savefig(path, dpi=_DPI)

    def _curves(self, axes: Axes, values: np.ndarray) -> None:
        """Class 0 is dashed, and labels that the utterance lacks are grey."""
        times = FEATURES.boundary_seconds(np.arange(len(values))) + FEATURES.frame_seconds / 2
        axes.plot(times, values[:, 0], "k--", linewidth=0.7)
        for label in range(1, values.shape[1]):
            colour = self._colours.get(label, "0.7")
            axes.plot(times, values[:, label], color=colour, linewidth=1.3 if label in self._colours else 0.6)
        axes.margins(x=0)

    def _name(self, axes: Axes, labels: np.ndarray, starts: np.ndarray, ends: np.ndarray) -> None:
        middles = (FEATURES.boundary_seconds(starts) + FEATURES.boundary_seconds(ends)) / 2
        for place, (label, middle) in enumerate(zip(labels, middles, strict=True)):
            if label:
                name, colour = self._speech.labels[label - 1], self._colours.get(label, "0.5")
                axes.text(middle, 1.03 + 0.08 * (place % 2), name, color=colour, ha="center", fontsize=9)
