"""Writing as people type it, to the lower-case words that a reader would say."""

import re
import unicodedata
from functools import cache, partial
from typing import TYPE_CHECKING

from anyascii import anyascii

from models.errors import InvalidText

if TYPE_CHECKING:
    import inflect

_SYMBOLS = {"&": "and", "%": "percent", "+": "plus", "=": "equals", "@": "at", "°": "degrees"}
_CURRENCIES = {"$": ("dollar", "cent"), "£": ("pound", "penny"), "€": ("euro", "cent")}
_NUMBER = re.compile(
    r"(?P<minus>^-)?(?P<currency>[$£€])?(?P<whole>[0-9]{1,3}(?:,[0-9]{3})+(?![0-9])|[0-9]+)(?:\.(?P<fraction>[0-9]+))?"
    r"(?P<suffix>(?:st|nd|rd|th|'?s)\b)?"
)
_WORD = re.compile(r"[a-z]+(?:'[a-z]+)*")
_LONGEST_NUMBER = 15  # digits; a longer one is read digit by digit
_LONGEST_WORD = 200  # characters
_STYLES = 5  # of reading a number, at most


def readings(written: str) -> list[tuple[str, ...]]:
    """The ways to read one written word, likeliest first: `"$2.50,"` is `two dollars fifty cents`, or `two fifty`.

    Punctuation alone has none.
    """
    if len(written) > _LONGEST_WORD:
        raise InvalidText(f"The word starting {written[:20]!r} is over {_LONGEST_WORD} characters long: add spaces.")
    for character in "" if written.isascii() else unicodedata.normalize("NFKD", written):
        if character.isalnum() and not unicodedata.name(character, "").startswith(("LATIN", "DIGIT", "MODIFIER")):
            raise InvalidText(f"Cannot pronounce {written!r}: write it in Latin letters, or give its phonemes.")
    text = written.lower() if written.isascii() else "".join(map(_plain, written.lower()))
    for symbol, word in _SYMBOLS.items():
        text = text.replace(symbol, f" {word} ")
    styles = range(_STYLES if _NUMBER.search(text) else 1)
    said = (_NUMBER.sub(partial(_say_number, style=style), text) for style in styles)
    return [words for words in dict.fromkeys(tuple(_WORD.findall(reading)) for reading in said) if words]


def _plain(character: str) -> str:
    if character in _SYMBOLS or character in _CURRENCIES:
        return character
    if character in "´`":
        return "'"
    return " " if unicodedata.category(character)[0] == "S" else anyascii(character).lower()  # not an emoji's name


@cache
def _english() -> "inflect.engine":
    import inflect  # takes a second, and most texts hold no digit

    return inflect.engine()


def _say(number: int | str, group: int = 0, zero: str = "zero", andword: str = "") -> str:
    return str(_english().number_to_words(str(number), group=group, andword=andword, zero=zero))


def _count(number: int, unit: str) -> str:
    return f"{_say(number)} {unit if number == 1 else 'pence' if unit == 'penny' else unit + 's'}"


def _say_number(number: re.Match[str], style: int) -> str:
    minus, currency, written, fraction, suffix = number.group("minus", "currency", "whole", "fraction", "suffix")
    digits = written.replace(",", "")
    if len(digits) > _LONGEST_NUMBER:
        said = _say(digits + (fraction or ""), group=1)
    elif currency:
        said = _say_money(int(digits), fraction or "00", *_CURRENCIES[currency], style)
    elif fraction:
        said = f"{_say(digits)} point {_say(fraction, group=1, zero='oh' if style else 'zero')}"
    elif suffix in ("st", "nd", "rd", "th"):
        said = str(_english().ordinal(_say(digits, andword="and" if style else "")))
    else:
        ways = _say_whole(written)
        said = ways[style % len(ways)] + ("'s" if suffix else "")
    return f" {'minus' if minus else ''} {said} "


def _say_money(whole: int, fraction: str, unit: str, hundredth: str, style: int) -> str:
    if len(fraction) != 2:
        return f"{_say(whole)} point {_say(fraction, group=1)} {unit}s"
    if not (cents := int(fraction)):
        return _count(whole, unit) if not style else _count(whole, unit).replace("hundred ", "hundred and ")
    if not whole:
        return _count(cents, hundredth)
    ways = (
        f"{_count(whole, unit)} {_count(cents, hundredth)}",
        f"{_count(whole, unit)} and {_count(cents, hundredth)}",
        f"{_count(whole, unit)} {_say(cents)}",
        f"{_say(whole)} {_say(cents)}",
    )
    return ways[style % len(ways)]


def _say_whole(written: str) -> list[str]:
    digits = written.replace(",", "")
    whole = int(digits)
    one_by_one = [_say(digits, group=1, zero=zero) for zero in ("oh", "zero")]
    if digits.startswith("0"):
        return ["o'clock", *one_by_one] if digits == "00" else one_by_one if len(digits) > 1 else one_by_one[::-1]
    counted = [_say(whole), _say(whole, andword="and")]
    if len(written) == 4 and whole % 1000:
        in_pairs = _say(digits, group=2, zero="oh") if whole % 100 else f"{_say(whole // 100)} hundred"
        year = 1100 <= whole < 2000 or 2010 <= whole < 2100
        counted.insert(0 if year else 2, in_pairs)
    return counted + one_by_one if len(digits) > 2 and digits == written else counted
