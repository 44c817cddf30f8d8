"""What a request or a command may ask for."""

from collections.abc import Iterable
from typing import Literal, Self, TypeVar

from pydantic import BaseModel, ConfigDict, Field, PositiveInt, ValidationError

from models.audio.converter import HIGHEST_RATE, LOWEST_RATE, MOST_CHANNELS
from models.choices import KEYWORD_THRESHOLD, Alphabet, Decoder, Encoding, Format, StreamPace
from models.errors import InvalidOption

_KEYWORD = "A word, a phrase, or phonemes between slashes: `/K AE T/`. Repeat it for several."


class Options(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True)

    @classmethod
    def parse(cls, pairs: Iterable[tuple[str, object]]) -> Self:
        """An option that is unknown, or given twice with different values, is refused."""
        values: dict[str, object] = {}
        keywords = []
        for name, value in pairs:
            if name not in cls.model_fields:
                raise InvalidOption(f"There is no option {name[:40]!r}: use {', '.join(cls.model_fields)}.")
            if name == "keyword":
                keywords.append(value)
            elif values.setdefault(name, value) != value:
                raise InvalidOption(f"The option {name!r} has two values: give one.")
        if values.get("channel") == "all":
            del values["channel"]
        try:
            return cls.model_validate(values | {"keyword": keywords} if keywords else values)
        except ValidationError as error:
            problem = error.errors()[0]
            name, cause = str(problem["loc"][0]), problem["msg"].replace("Input should", "it should")
            if problem["type"] == "missing":
                raise InvalidOption(f"The option {name!r} is missing: give it.") from None
            raise InvalidOption(f"The option {name!r} cannot be {str(problem['input'])[:40]!r}: {cause}.") from None


class FileOptions(Options):
    channel: PositiveInt | None = Field(None, description="The one channel to hear, from 1. By default all are mixed.")
    format: Format = "json"


class PhonemeOptions(FileOptions):
    decoder: Decoder = "prefix_search"
    alphabet: Alphabet = "arpabet"


class AlignOptions(FileOptions):
    text: str | None = Field(None, description="What was said. A word may carry its pronunciation: `read/R EH D/`.")
    phonemes: str | None = Field(None, description="In place of `text`: ARPAbet or IPA, between spaces.")
    alphabet: Alphabet = "arpabet"


class KeywordOptions(FileOptions):
    keyword: list[str] = Field(description=_KEYWORD)
    threshold: float = Field(KEYWORD_THRESHOLD, ge=0, le=1, description="The least confidence of a match.")
    format: Literal["json", "text"] = "json"


class StreamOptions(Options):
    sample_rate: int = Field(16000, ge=LOWEST_RATE, le=HIGHEST_RATE)
    encoding: Encoding = "s16le"
    channels: int = Field(1, ge=1, le=MOST_CHANNELS)
    pace: StreamPace = "live"
    decoder: Decoder = "prefix_search"
    alphabet: Alphabet = "arpabet"
    keyword: list[str] = []
    threshold: float = Field(KEYWORD_THRESHOLD, ge=0, le=1)


AnyFileOptions = TypeVar("AnyFileOptions", bound=FileOptions)
