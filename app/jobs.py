"""What uploads and commands do with a recording. A job checks its options when made, before any audio is read."""

import math
from collections.abc import Iterable
from typing import Protocol

from pydantic_core import to_json

from app.formats import WRITERS, Timeline
from app.options import AlignOptions, KeywordOptions, PhonemeOptions
from app.replies import AboutAudio, AlignReply, KeywordsReply, PhonemesReply, Spelling, match_entry
from models.audio.file import AudioFile
from models.errors import InvalidOption, InvalidText
from models.expected import expect_keywords, expect_phonemes, expect_text
from models.recognizer import Recognizer
from models.spotter import Match
from models.transcriber import Phoneme


class Job(Protocol):
    def run(self, audio: AudioFile, name: str) -> bytes:
        """The result, in UTF-8. `name` is the recording's, for the formats that state it."""


def _about(audio: AudioFile, recognizer: Recognizer) -> AboutAudio:
    return {"duration": round(audio.seconds, 6), "truncated": audio.truncated, "model": recognizer.model.name}


class Recognize:
    def __init__(self, recognizer: Recognizer, options: PhonemeOptions) -> None:
        self._recognizer, self._decoder, self._format = recognizer, options.decoder, options.format
        self._spelling = Spelling(recognizer.model, options.alphabet, options.format)

    def run(self, audio: AudioFile, name: str) -> bytes:
        phonemes = self._recognizer.recognize(audio, self._decoder)
        about = _about(audio, self._recognizer)
        if self._format != "json":
            return WRITERS[self._format](Timeline(name, about["duration"], self._spelling, phonemes)).encode()
        text, entries = self._spelling.text(phonemes), self._spelling.phonemes(phonemes)
        return to_json(PhonemesReply(text=text, phonemes=entries, **about, decoder=self._decoder))

    def live_text(self, audio: AudioFile) -> Iterable[str]:
        """The `text` format, a few phonemes at a time as they become final."""
        for number, final in enumerate(filter(None, self._recognizer.finals(audio, self._decoder))):
            yield " " * bool(number) + self._spelling.text(final)
        yield "\n"


class Align:
    def __init__(self, recognizer: Recognizer, options: AlignOptions) -> None:
        self._recognizer, self._format = recognizer, options.format
        self._spelling = Spelling(recognizer.model, options.alphabet, options.format)
        if options.text and options.phonemes:
            raise InvalidOption("Both `text` and `phonemes` were given: give one.")
        if not (options.text or options.phonemes):
            raise InvalidText("The text is empty: give `text` or `phonemes` to align.")
        self._has_words, model = bool(options.text), recognizer.model
        self._words = (
            expect_text(options.text, model) if options.text else [expect_phonemes(options.phonemes or "", model)]
        )

    def run(self, audio: AudioFile, name: str) -> bytes:
        alignment = self._recognizer.align(audio, self._words)
        about = _about(audio, self._recognizer)
        if self._format != "json":
            phonemes = [Phoneme(*phoneme[:4]) for word in alignment.words for phoneme in word.phonemes]
            timeline = Timeline(name, about["duration"], self._spelling, phonemes, alignment.words, self._has_words)
            return WRITERS[self._format](timeline).encode()
        words = list(map(self._spelling.word, alignment.words))
        likelihood = round(alignment.log_probability, 3) if math.isfinite(alignment.log_probability) else None
        return to_json(AlignReply(words=words, score=alignment.score, log_probability=likelihood, **about))


class FindKeywords:
    def __init__(self, recognizer: Recognizer, options: KeywordOptions) -> None:
        self._recognizer, self._threshold = recognizer, options.threshold
        self._format = options.format
        self._keywords = expect_keywords(options.keyword, recognizer.model)

    def run(self, audio: AudioFile, name: str) -> bytes:
        matches = sorted(
            self._recognizer.matches(audio, self._keywords, self._threshold), key=lambda match: match.start
        )
        if self._format == "text":
            return "".join(map(_match_line, matches)).encode()
        return to_json(KeywordsReply(matches=list(map(match_entry, matches)), **_about(audio, self._recognizer)))

    def live_text(self, audio: AudioFile) -> Iterable[str]:
        """The `text` format, a line for each match as it is found."""
        return map(_match_line, self._recognizer.matches(audio, self._keywords, self._threshold))


def _match_line(match: Match) -> str:
    return f"{match.start:.3f}\t{match.end:.3f}\t{match.confidence:.3f}\t{' '.join(match.keyword.split())}\n"
