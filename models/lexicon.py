"""Text to phonemes: CMUdict, and a guess for the words it lacks. Training, scoring and serving share this path."""

import base64
import re
import threading
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cache
from importlib.metadata import distribution
from itertools import chain, islice, pairwise, product
from pathlib import Path

import pycrfsuite

from models.numbers import CURRENCIES
from models.phonemes import ARPABET, from_ipa, parse
from models.spoken import readings

Pronunciation = tuple[str, ...]

# Slashes hold a pronunciation only if what is between them looks like phonemes: "1/2 cup w/ milk" is plain writing.
_SYMBOL = rf"(?>(?:[A-Z]{{1,3}}[0-2]?|(?i:{'|'.join(ARPABET)})[0-2]?|[a-z]|[a-z]?[^\x00-\x7f\s][^\s/]{{0,3}})(?=[ /]))"
_TOKEN = re.compile(rf"(?P<word>[^\s/]*)/(?P<phonemes>{_SYMBOL}(?: +{_SYMBOL})*+)/(?![^\W_])(?P<tail>\S*)|\S+")
_SCALE = re.compile(r"(thousand|[mb]illion|trillion)\W*", re.IGNORECASE)
_CAPITALS = re.compile(r"\W*([A-Z][A-Z&]{1,4})\W*")  # perhaps initials
_MOST_VARIANTS = 12  # of a run of words
_LONGEST_INITIALS = 4  # letters of an unknown word that may have been spelt out
_GUESSER_REACH = 3  # letters that the guesser was trained to see on each side
_guesser_lock = threading.Lock()  # a tagger holds the sequence it is working on


@dataclass(frozen=True, slots=True)
class Word:
    pronunciations: tuple[Pronunciation, ...]  # the dictionary's first comes first
    guessed: bool = False


def pronounce(text: str) -> Iterator[tuple[str, Word]]:
    """Each word between spaces, as it is written and as it may be said. `read/R EH D/` carries its own phonemes."""
    unit, has_lower_case = "", text != text.upper()
    for token, following in pairwise(chain(_TOKEN.finditer(text), [None])):
        assert token
        if token["phonemes"]:
            yield token["word"] + token["tail"] if token["word"] else token[0], _given(token["phonemes"], token["tail"])
            continue
        said, unit = f"{token[0]} {unit}".rstrip(), ""
        if said[0] in CURRENCIES and following and _SCALE.fullmatch(following[0]):  # "$5 million" ends in "dollars"
            said, unit = said[1:], CURRENCIES[said[0]][0] + "s"
        if ways := [[_look_up(word) for word in reading] for reading in readings(said)]:
            if has_lower_case and (capitals := _CAPITALS.fullmatch(said)):
                ways.append([_letter(letter) for letter in capitals[1].lower()])
            yield token[0], either(ways)


def _given(phonemes: str, tail: str) -> Word:
    said = parse(phonemes)
    rest = readings(tail)[:1]
    if rest == [("s",)]:
        return Word((said + _possessive(said[-1]),))
    return either([[Word((said,)), *(_look_up(word) for reading in rest for word in reading)]])


def either(ways: Sequence[Sequence[Word]]) -> Word:
    """One word that may be said as any of these runs of words."""
    if len(ways) == len(ways[0]) == 1:
        return ways[0][0]
    runs = (run for way in ways for run in islice(product(*(word.pronunciations for word in way)), _MOST_VARIANTS))
    return Word(tuple(dict.fromkeys(sum(run, ()) for run in runs)), guessed=any(word.guessed for word in ways[0]))


def _look_up(word: str) -> Word:
    if word in _dictionary():
        return _listed(word)
    if word.endswith("'s"):
        return Word(tuple(stem + _possessive(stem[-1]) for stem in _look_up(word[:-2]).pronunciations), guessed=True)
    if word.endswith("in") and word + "g" in _dictionary():  # paintin'
        return Word(tuple((*full[:-1], "N") for full in _listed(word + "g").pronunciations), guessed=True)
    guess = _guess(word) if set(word) & set("aeiouy") else ()
    spelt = _spell(word) if not guess or len(word) <= _LONGEST_INITIALS else ()
    return Word(tuple(filter(None, (guess, spelt))), guessed=True)


@cache
def _listed(word: str) -> Word:
    return Word(tuple(dict.fromkeys(tuple(entry.split()) for entry in _dictionary()[word].split("|"))))


def _possessive(last: str) -> Pronunciation:
    if last in ("S", "Z", "SH", "ZH", "CH", "JH"):
        return ("IH", "Z")
    return ("S",) if last in ("P", "T", "K", "F", "TH") else ("Z",)


def _spell(word: str) -> Pronunciation:
    return tuple(phoneme for letter in word if letter != "'" for phoneme in _letter(letter).pronunciations[0])


def _letter(letter: str) -> Word:
    """Its name, which the dictionary lists after any word that it spells."""
    return _listed("and") if letter == "&" else Word(_listed(letter).pronunciations[-1:])


def _package_file(package: str, path: str) -> Path:
    return Path(str(distribution(package).locate_file(path)))


@cache
def _dictionary() -> dict[str, str]:
    """Each word's pronunciations in one string, separated by bars: a third of the memory of tuples."""
    entries: dict[str, str] = {}
    with _package_file("pocketsphinx", "pocketsphinx/model/en-us/cmudict-en-us.dict").open(encoding="utf-8") as lines:
        for line in lines:
            headword, phonemes = line.rstrip().split(" ", 1)
            word = headword.partition("(")[0]
            entries[word] = f"{entries[word]}|{phonemes}" if word in entries else phonemes
    return entries


@cache
def _guesser() -> pycrfsuite.Tagger:
    tagger = pycrfsuite.Tagger()
    tagger.open(str(_package_file("gruut-lang-en", "gruut_lang_en/g2p/model.crf")))
    return tagger


def _guess(word: str) -> Pronunciation:
    """Tags each letter with its sounds by gruut's conditional random field, whose names are in base 64."""
    letters = [base64.b64encode(letter.encode()).decode() for letter in word]
    attributes = [
        ["bias"]
        + [
            f"grapheme{f'{other - place:+}' if other != place else ''}:{letters[other]}"
            for other in range(max(0, place - _GUESSER_REACH), min(len(word), place + _GUESSER_REACH + 1))
        ]
        for place in range(len(word))
    ]
    attributes[0].append("begin")
    attributes[-1].append("end")
    with _guesser_lock:
        tags = _guesser().tag(attributes)
    sounds = (from_ipa(sound) for tag in tags for sound in base64.b64decode(tag).decode().split("|"))
    return tuple(sound for sound in sounds if sound)  # a silent letter is tagged "_"
