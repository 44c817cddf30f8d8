"""Audio, features, network, decoder: the one path that uploads, streams and commands share."""

from collections.abc import Iterator, Sequence
from pathlib import Path

from models.aligner import Alignment, align
from models.audio.file import AudioFile
from models.choices import Decoder, Device
from models.expected import Expected
from models.folder import BUNDLED, locate, read_description
from models.network import Network
from models.spotter import Match, Spotter
from models.transcriber import Phoneme, Transcriber
from models.windows import FILE, LIVE, Lattice, Pace, Windows


class Recognizer:
    """Holds nothing of any recording, so threads can share it."""

    def __init__(self, folder: Path = BUNDLED, device: Device = "auto") -> None:
        self.model = read_description(locate(folder))
        self.network = Network(locate(folder), self.model, device)

    def windows(self, audio: AudioFile, pace: Pace | None = None) -> Iterator[tuple[Lattice, int, bool]]:
        """Each window's outputs, how many of its steps are settled, and whether it is the last."""
        pace = pace or (LIVE if audio.live else FILE)
        windows, rate = Windows(self.network, self.model, pace), self.model.features.sample_rate
        for samples, last in audio.blocks(rate, round(pace.block_seconds * rate)):
            if window := windows.push(samples, last):
                yield *window, last

    def finals(self, audio: AudioFile, decoder: Decoder, pace: Pace | None = None) -> Iterator[list[Phoneme]]:
        transcriber = Transcriber(self.model, decoder)
        for window, settled, last in self.windows(audio, pace):
            yield transcriber.push(window, settled, audio.seconds, last)[0]

    def recognize(
        self, audio: AudioFile, decoder: Decoder = "prefix_search", pace: Pace | None = None
    ) -> list[Phoneme]:
        return [phoneme for final in self.finals(audio, decoder, pace) for phoneme in final]

    def lattice(self, audio: AudioFile) -> Lattice:
        """The outputs for a whole recording."""
        return Lattice.join(*(window[:settled] for window, settled, _ in self.windows(audio, FILE)))

    def align(self, audio: AudioFile, words: Sequence[Expected]) -> Alignment:
        return align(self.lattice(audio), audio.seconds, words, self.model, audio.check_in)

    def matches(self, audio: AudioFile, keywords: Sequence[Expected], threshold: float) -> Iterator[Match]:
        spotter = Spotter(keywords, self.model, threshold)
        for window, settled, last in self.windows(audio):
            yield from spotter.push(window.log_probs[:settled], audio.seconds, last)
