"""The JSON that users receive."""

from collections.abc import Iterable

from typing_extensions import TypedDict  # pydantic needs this one before Python 3.12

from models.aligner import AlignedWord
from models.choices import Alphabet, Decoder, Format
from models.errors import InvalidOption
from models.folder import Description
from models.phonemes import IPA, VISEMES
from models.spotter import Match
from models.transcriber import Phoneme


class PhonemeEntry(TypedDict):
    phoneme: str
    start: float
    end: float
    confidence: float
    viseme: str | None


class ScoredEntry(TypedDict):
    phoneme: str
    start: float
    end: float
    score: float
    heard: str | None


class WordEntry(TypedDict):
    word: str
    start: float
    end: float
    score: float
    inserted: list[str]
    phonemes: list[ScoredEntry]


class MatchEntry(TypedDict):
    keyword: str
    start: float
    end: float
    confidence: float


class AboutAudio(TypedDict):
    duration: float
    truncated: bool
    model: str


class PhonemesReply(AboutAudio):
    text: str
    phonemes: list[PhonemeEntry]
    decoder: Decoder


class AlignReply(AboutAudio):
    words: list[WordEntry]
    score: float
    log_probability: float | None


class KeywordsReply(AboutAudio):
    matches: list[MatchEntry]


class ModelReply(TypedDict):
    name: str
    labels: list[str]
    device: str
    step_seconds: float


class StatusReply(TypedDict):
    status: str


class ErrorReply(TypedDict):
    code: str
    detail: str


class Spelling:
    """A model's labels as a user asked to see them."""

    def __init__(self, model: Description, alphabet: Alphabet, format: Format = "json") -> None:
        arpabet = model.is_arpabet
        if not arpabet and (alphabet == "ipa" or format == "visemes"):
            wanted = "IPA" if alphabet == "ipa" else "visemes"
            raise InvalidOption(f"This model has its own labels, with no mapping to {wanted}: leave that option out.")
        self.names = IPA if alphabet == "ipa" else dict(zip(model.labels, model.labels, strict=True))
        self.visemes = VISEMES if arpabet else {}

    def text(self, phonemes: Iterable[Phoneme]) -> str:
        return " ".join([self.names[phoneme.label] for phoneme in phonemes])

    def phonemes(self, phonemes: Iterable[Phoneme]) -> list[PhonemeEntry]:
        names, viseme = self.names, self.visemes.get
        return [
            {"phoneme": names[label], "start": start, "end": end, "confidence": confidence, "viseme": viseme(label)}
            for label, start, end, confidence in phonemes
        ]

    def word(self, word: AlignedWord) -> WordEntry:
        names = self.names
        return {
            "word": word.written,
            "start": word.phonemes[0].start,
            "end": word.phonemes[-1].end,
            "score": word.score,
            "inserted": [names[label] for label in word.inserted],
            "phonemes": [
                {"phoneme": names[label], "start": start, "end": end, "score": score, "heard": heard and names[heard]}
                for label, start, end, score, heard in word.phonemes
            ],
        }


def match_entry(match: Match) -> MatchEntry:
    return {"keyword": match.keyword, "start": match.start, "end": match.end, "confidence": match.confidence}
