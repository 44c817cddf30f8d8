"""Recognition of samples as they arrive."""

from dataclasses import dataclass, field

from models.audio.converter import Converter
from models.audio.pcm import PcmBuffer
from models.choices import Decoder, Encoding, StreamPace
from models.expected import Expected
from models.recognizer import Recognizer
from models.spotter import Match, Spotter
from models.transcriber import Phoneme, Transcriber
from models.windows import FILE, LIVE, Windows

_BLOCKS_AT_ONCE = 12  # of a backlog, so that a fast sender holds a core for milliseconds only
_PACES = {"live": LIVE, "file": FILE.in_blocks_of(LIVE.block_seconds)}  # small blocks keep few raw bytes waiting


@dataclass
class Update:
    final: list[Phoneme] = field(default_factory=list)
    partial: list[Phoneme] = field(default_factory=list)
    matches: list[Match] = field(default_factory=list)


class LiveRecognition:
    """Samples are taken in blocks of one size, so results do not depend on how they were cut or when they came."""

    def __init__(
        self,
        recognizer: Recognizer,
        rate: int,
        encoding: Encoding,
        channels: int,
        pace: StreamPace,
        decoder: Decoder,
        keywords: list[Expected],
        threshold: float,
    ) -> None:
        self._keywords, self._threshold = keywords, threshold
        self._recognizer, self._rate, self._channels, self._decoder = recognizer, rate, channels, decoder
        self._pace, self._block = _PACES[pace], round(LIVE.block_seconds * rate)
        self._frames = 0
        self.pcm = PcmBuffer(encoding, channels)
        self._restart()

    @property
    def seconds(self) -> float:
        """Recognised so far."""
        return self._frames / self._rate

    @property
    def ready(self) -> bool:
        return len(self.pcm) >= self._block

    def advance(self) -> Update:
        """Recognises some of the whole blocks that are waiting; call it while `ready`."""
        update = Update()
        for _ in range(min(_BLOCKS_AT_ONCE, len(self.pcm) // self._block)):
            self._recognise(update, last=False)
        return update

    def flush(self) -> Update:
        """Makes the rest final, once no longer `ready`. What follows is heard as a new recording, on the same clock."""
        update = Update()
        self._recognise(update, last=True)
        self._restart()
        return update

    def _restart(self) -> None:
        model = self._recognizer.model
        self._converter = Converter(self._rate, self._channels, model.features.sample_rate)
        self._windows = Windows(self._recognizer.network, model, self._pace)
        self._transcriber = Transcriber(model, self._decoder, self.seconds)
        self._spotter = Spotter(self._keywords, model, self._threshold, self.seconds) if self._keywords else None

    def _recognise(self, update: Update, last: bool) -> None:
        frames = self.pcm.take(self._block)
        self._frames += len(frames)
        if not (outputs := self._windows.push(self._converter.convert(frames, last), last)):
            return
        window, settled = outputs
        final, update.partial = self._transcriber.push(window, settled, self.seconds, last)
        update.final += final
        if self._spotter:
            update.matches += self._spotter.push(window.log_probs[:settled], self.seconds, last)
