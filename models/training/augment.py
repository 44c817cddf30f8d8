"""Other voices, rooms and microphones, made from mel energies, where they cost almost nothing."""

from collections.abc import Sequence

import numpy as np
import scipy.signal
from numpy.random import Generator
from python_speech_features import hz2mel, mel2hz

from models.features import FeatureSettings, Floats, MelStream
from models.training.recipe import Augmenting
from models.training.store import Clip

_SYNTHETIC_NOISES = 48
_SPEECH_RANGE_DB = 38  # trimming keeps everything within this of the clip's loudest frame
_TRIM_MARGIN = 30  # frames, at most
_TEMPO_FRAMES = 25


def _ratio(decibels: float) -> float:
    return float(10 ** (decibels / 10))


def _synthetic_noise(kind: int, settings: FeatureSettings, random: Generator) -> Floats:
    """Four seconds of coloured noise, mains hum, or steady or beeping tones."""
    time = np.arange(4 * settings.sample_rate) / settings.sample_rate
    if kind < 3:
        samples = scipy.signal.lfilter([1], [1, -random.choice([0, 0, 0.9, 0.99])], random.standard_normal(len(time)))
    else:
        hum = random.choice([50, 60]) * np.arange(1, random.integers(2, 20))
        pitches = hum if kind == 3 else np.exp(random.uniform(np.log(100), np.log(5000), random.integers(1, 4)))
        samples = random.random(len(pitches)) @ np.sin(2 * np.pi * pitches[:, None] * time)
        if kind == 5:
            samples *= np.sin(2 * np.pi * random.uniform(0.5, 3) * time) > 0
    return MelStream(settings).push((0.1 * samples / samples.std()).astype(np.float32)) + np.float32(settings.floor)


class Augmenter:
    """Every method takes and returns (frames, filters) energies."""

    def __init__(self, recipe: Augmenting, settings: FeatureSettings, noises: Sequence[Clip]) -> None:
        self._recipe, self._settings = recipe, settings
        self._recorded = [clip for clip in noises if clip.frames]
        random = np.random.default_rng(0)
        self._synthetic = [_synthetic_noise(number % 6, settings, random) for number in range(_SYNTHETIC_NOISES)]
        self._mels = np.linspace(0, hz2mel(settings.sample_rate / 2), settings.filters + 2)[1:-1]
        self._hertz = mel2hz(self._mels)
        self._curves = np.cos(np.pi * np.arange(1, 5)[:, None] * np.linspace(0, 1, settings.filters))

    def trim(self, energies: Floats, random: Generator) -> Floats:
        """Cuts silence off the ends, sometimes all of it: users send tight cuts, and silence teaches little."""
        if random.random() >= self._recipe.trim:
            return energies
        level = energies.sum(axis=1)
        loud = np.flatnonzero(level >= level.max() * _ratio(-_SPEECH_RANGE_DB))
        before, after = (random.random(2) ** 2 * _TRIM_MARGIN).astype(int)
        return energies[max(0, loud[0] - before) : loud[-1] + 1 + after]

    def speech(self, energies: Floats, frames: int, random: Generator) -> Floats:
        """The clip as another speaker might have recorded it, brought to `frames` frames."""
        stretched = min(frames, round(len(energies) * self._recipe.stretch[1]))
        energies = self._warp(self._stretch(energies, stretched, random), random)
        if spare := frames - stretched:
            before = random.integers(spare + 1)
            quietest = energies[energies.sum(axis=1).argmin()] * random.choice([0, 1])
            padded = np.tile(quietest.astype(np.float32), (frames, 1))
            padded[before : before + stretched] = energies
            energies = padded
        return self._surround(energies, random)

    def in_time(self, energies: Floats, random: Generator) -> Floats:
        """As `speech`, but with every frame left in its place."""
        return self._surround(self._warp(energies, random), random)

    def speechless(self, frames: int, random: Generator) -> Floats:
        gain = 0 if random.random() < 0.1 else _ratio(random.uniform(-40, 0))
        return self._record(self._noise(frames, random) * gain, random)

    def mask(self, frames: int, random: Generator) -> Floats:
        """SpecAugment (Park et al., 2019): ones, with some bands and moments zeroed."""
        recipe, filters = self._recipe, self._settings.filters
        keep = np.ones((frames, filters), np.float32)
        for width in random.integers(recipe.band_mask_filters + 1, size=recipe.band_masks):
            start = random.integers(max(1, filters - width + 1))
            keep[:, start : start + width] = 0
        count = int(frames * self._settings.frame_seconds * recipe.time_masks_per_second)
        for start, width in random.integers([frames, recipe.time_mask_frames + 1], size=(count, 2)):
            keep[start : start + width] = 0
        return keep

    def _stretch(self, energies: Floats, frames: int, random: Generator) -> Floats:
        """Another tempo, and an uneven one."""
        tempo = np.exp(random.normal(0, self._recipe.unevenness, frames // _TEMPO_FRAMES + 1)).repeat(_TEMPO_FRAMES)
        ends = tempo[:frames].cumsum()
        sources = (ends - tempo[:frames]) * (len(energies) / ends[-1])
        return np.asarray(energies[(sources + 1e-6).astype(int)])

    def _warp(self, energies: Floats, random: Generator) -> Floats:
        """A longer or shorter vocal tract, of another shape."""
        filters = np.arange(len(self._mels))
        wobble = np.exp(random.normal(0, self._recipe.wobble, len(self._curves)) @ self._curves)
        sources = np.interp(hz2mel(self._hertz * wobble / random.uniform(*self._recipe.warp)), self._mels, filters)
        blend = np.maximum(0, 1 - abs(filters[:, None] - sources)).astype(np.float32)
        return np.asarray(np.exp(np.log(energies) @ blend))

    def _surround(self, energies: Floats, random: Generator) -> Floats:
        if random.random() < self._recipe.room:
            energies = self._reverberate(energies, random)
        if random.random() < self._recipe.noise:
            noise = self._noise(len(energies), random)
            # Loudness is compared before pre-emphasis, as a signal-to-noise ratio is commonly stated.
            weights = 1 / np.sin(np.pi * np.maximum(self._hertz, 100) / self._settings.sample_rate) ** 2
            gain = (energies.mean(axis=0) @ weights) / (noise.mean(axis=0) @ weights)
            energies = energies + noise * np.float32(gain * _ratio(-random.uniform(*self._recipe.snr_db)))
        return self._record(energies, random)

    def _reverberate(self, energies: Floats, random: Generator) -> Floats:
        fade = _ratio(-60 * self._settings.frame_seconds / random.uniform(0.15, 0.9))  # 60 dB over that many seconds
        tail = scipy.signal.lfilter([0, 1 - fade], [1, -fade], energies, axis=0)
        tail *= random.standard_gamma(3, energies.shape, np.float32) * (_ratio(random.uniform(-15, 3)) / 3)
        return np.asarray(energies + tail, np.float32)

    def _noise(self, frames: int, random: Generator) -> Floats:
        if self._recorded and random.random() < 0.6:
            noise = self._recorded[random.integers(len(self._recorded))].energies()
        else:
            noise = self._synthetic[random.integers(len(self._synthetic))]
        return noise[(random.integers(len(noise)) + np.arange(frames)) % len(noise)]

    def _record(self, energies: Floats, random: Generator) -> Floats:
        """A microphone's level and colour, and sometimes a telephone's band."""
        recipe = self._recipe
        decibels = random.normal(0, recipe.colour_db * random.random(), len(self._curves)) @ self._curves
        if random.random() < recipe.gain:
            decibels += random.uniform(*recipe.gain_db)
        if random.random() < recipe.low_pass:
            top = random.uniform(3300, 3900) if random.random() < 0.75 else random.uniform(3900, 7000)
            decibels -= np.clip((self._hertz - top) * random.uniform(0.03, 0.15), 0, random.uniform(30, 100))
            decibels -= np.maximum(0, random.uniform(-200, 350) - self._hertz) * 0.15
        return energies * (10 ** (decibels / 10)).astype(np.float32)
