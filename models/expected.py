"""What a user expects to hear, as one model's classes."""

from dataclasses import dataclass

from models.errors import InvalidText
from models.folder import Description
from models.lexicon import Word, either, pronounce
from models.phonemes import parse

LONGEST_TEXT = 500_000  # characters: about ten hours of speech
MOST_KEYWORDS = 1000
LONGEST_KEYWORD = 200  # characters

_MOST_PHONEMES = 2 * LONGEST_TEXT  # over every pronunciation of a text
_MOST_KEYWORD_PHONEMES = 30 * MOST_KEYWORDS


@dataclass(frozen=True)
class Expected:
    written: str
    variants: list[list[int]]


def expect_text(text: str, model: Description) -> list[Expected]:
    return [_expected(written, word, model) for written, word in _words(text, model)]


def expect_phonemes(phonemes: str, model: Description) -> Expected:
    _check_length(phonemes, LONGEST_TEXT, "The text")
    if not phonemes.split():
        raise InvalidText("There are no phonemes: give some, with spaces between them.")
    labels = parse(phonemes) if model.is_arpabet else phonemes.split()
    return Expected(" ".join(phonemes.split()), [model.classes(labels)])


def expect_keywords(keywords: list[str], model: Description) -> list[Expected]:
    """Each is a word, a phrase, or phonemes between slashes."""
    if len(keywords) > MOST_KEYWORDS:
        raise InvalidText(f"There are {len(keywords)} keywords: give at most {MOST_KEYWORDS}.")
    expected, size = [], 0
    for keyword in dict.fromkeys(keywords):
        _check_length(keyword, LONGEST_KEYWORD, "A keyword")
        before, *slashed = keyword.strip().split("/")
        if not before and len(slashed) == 2 and not slashed[1]:
            expected.append(Expected(keyword, expect_phonemes(slashed[0], model).variants))
        else:
            expected.append(_expected(keyword, either([[word for _, word in _words(keyword, model)]]), model))
        if (size := size + sum(map(len, expected[-1].variants))) > _MOST_KEYWORD_PHONEMES:
            raise InvalidText(f"The keywords' pronunciations have over {_MOST_KEYWORD_PHONEMES} phonemes: give fewer.")
    return expected


def _words(text: str, model: Description) -> list[tuple[str, Word]]:
    _check_length(text, LONGEST_TEXT, "The text")
    if not model.is_arpabet:
        raise InvalidText("This model has its own labels, which text cannot be turned into: give phonemes instead.")
    words, size = [], 0
    for written, word in pronounce(text):
        words.append((written, word))
        if (size := size + sum(map(len, word.pronunciations))) > _MOST_PHONEMES:
            raise InvalidText("The text can be read in too many ways: write its numbers as words, or split it.")
    if not words:
        raise InvalidText(f"There is no word to pronounce in {text[:20]!r}: give at least one.")
    return words


def _expected(written: str, word: Word, model: Description) -> Expected:
    return Expected(written, [model.classes(pronunciation) for pronunciation in word.pronunciations])


def _check_length(text: str, limit: int, subject: str) -> None:
    if len(text) > limit:
        raise InvalidText(f"{subject} has {len(text)} characters: shorten it to {limit}.")
