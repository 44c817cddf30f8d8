"""Writing as people type it, to the lower-case words that a reader would say."""

import re
import unicodedata
from collections.abc import Callable
from itertools import islice

from anyascii import anyascii

from models.errors import InvalidText
from models.numbers import CURRENCIES, with_numbers_said

_SYMBOLS = {"&": "and", "%": "percent", "+": "plus", "=": "equals", "@": "at", "°": "degrees", "¢": "cents"}
_MONTHS = "january february march april may june july august september october november december"
_SHORT_FORMS = {month[:3]: month for month in _MONTHS.split()} | {
    "sept": "september", "vs": "versus", "km": "kilometers", "cm": "centimeters", "mm": "millimeters",
    "kg": "kilograms", "mg": "milligrams", "ml": "milliliters", "ft": "feet", "oz": "ounces", "lbs": "pounds",
}  # fmt: skip
_PARTS = "half third quarter fifth sixth seventh eighth ninth tenth"
_SCALES = {"k": "thousand", "m": "million", "b": "billion", "bn": "billion"}
_WORD = re.compile(r"[a-z]+(?:'[a-z]+)*")
_LONGEST_WORD = 200  # characters
_MOST_READINGS = 12


def _fraction(found: re.Match[str]) -> list[str]:
    count, parts = found.groups()
    name = _PARTS.split()[int(parts) - 2]
    return [f"one {name}", f"a {name}", f"and a {name}", name] if count == "1" else [f"{count} {name}s"]


def _date(year: str, month: str, day: str) -> list[str]:
    if not (1 <= int(month) <= 12 and 1 <= int(day) <= 31):
        return []
    name = _MONTHS.split()[int(month) - 1]
    return [f"{name} {int(day)}th {year}", f"the {int(day)}th of {name} {year}"]


# Each rule gives the ways to read what it matches; `found[0]` keeps it as it is written.
_RULES: dict[str, Callable[[re.Match[str]], list[str]]] = {
    r"(?<![\w.])-(?=[$£€]?\.?\d)": lambda _: ["minus "],
    r"(?<![\w.])\.(?=\d)": lambda _: ["0.", " point "],
    r"(\d[\d,.]*)([$£€])": lambda found: [found[2] + found[1]],
    r"([$£€])([\d,.]+)(k|m|bn?)\b": lambda found: [f"{found[2]} {_SCALES[found[3]]} {CURRENCIES[found[1]][0]}s"],
    r"\b(\d{4})-(\d\d)-(\d\d)\b": lambda found: [*_date(*found.groups()), found[0]],
    r"\b(\d\d?)/(\d\d?)/(\d{4})\b": lambda f: [*_date(f[3], f[1], f[2]), *_date(f[3], f[2], f[1]), f[0]],
    r"(?<![\w/])([1-9])/([2-9]|10)(?![\w/])": lambda found: [*_fraction(found), found[0]],
    r"(?<=\d):00\b": lambda found: [found[0], " ", " hundred "],
    r"(?<=\d)-(?=\d)": lambda _: [" ", " to "],
    r"#(?=\d)": lambda _: [" number ", " "],
    r"(?<=[a-z]{2})\.(?=[a-z]{2})|(?<=[a-z])\.(?=com|org|net)": lambda _: [" ", " dot "],
    rf"(?<![a-z'])({'|'.join(_SHORT_FORMS)})(?![a-z'])": lambda f: [f" {f[0]} ", f" {_SHORT_FORMS[f[0]]} "],
}
_REWRITES = [(re.compile(pattern), ways) for pattern, ways in _RULES.items()]


def readings(written: str) -> list[tuple[str, ...]]:
    """The ways to read one written word, likeliest first: `"$2.50,"` is `two dollars fifty cents`, or `two fifty`.

    Punctuation alone has none.
    """
    if len(written) > _LONGEST_WORD:
        raise InvalidText(f"The word starting {written[:20]!r} is over {_LONGEST_WORD} characters long: add spaces.")
    for character in "" if written.isascii() else unicodedata.normalize("NFKD", written):
        if character.isalnum() and not unicodedata.name(character, "").startswith(("LATIN", "DIGIT", "MODIFIER")):
            raise InvalidText(f"Cannot pronounce {written!r}: write it in Latin letters, or give its phonemes.")
    texts = [written.lower() if written.isascii() else "".join(map(_plain, written.lower()))]
    if texts[0].isalpha() and texts[0] not in _SHORT_FORMS:
        return [(texts[0],)]
    for symbol, word in _SYMBOLS.items():
        texts[0] = texts[0].replace(symbol, f" {word} ")
    for pattern, ways in _REWRITES:
        texts = [other for text in texts for other in _rewritten(text, pattern, ways)][:_MOST_READINGS]
    said = dict.fromkeys(tuple(_WORD.findall(reading)) for text in texts for reading in with_numbers_said(text))
    return list(islice(filter(None, said), _MOST_READINGS))


def _rewritten(text: str, pattern: re.Pattern[str], ways: Callable[[re.Match[str]], list[str]]) -> list[str]:
    found = pattern.search(text)
    return [text[: found.start()] + way + text[found.end() :] for way in ways(found)] if found else [text]


def _plain(character: str) -> str:
    if character in _SYMBOLS or character in CURRENCIES:
        return character
    if character in "´`−":
        return "-" if character == "−" else "'"
    if unicodedata.category(character) == "No":  # ½ and ² are numbers of their own
        return f" {anyascii(character)} "
    return " " if unicodedata.category(character)[0] == "S" or character == "—" else anyascii(character).lower()
