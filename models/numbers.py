"""Numbers, years and sums of money, in words."""

import re
from functools import cache, partial
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    import inflect

CURRENCIES = {"$": ("dollar", "cent"), "£": ("pound", "penny"), "€": ("euro", "cent")}

_NUMBER = re.compile(
    r"(?P<currency>[$£€])?(?P<whole>[0-9]{1,3}(?:,[0-9]{3})+(?![0-9])|[0-9]+)(?:\.(?P<fraction>[0-9]+))?"
    r"(?P<suffix>(?:st|nd|rd|th|'?s)\b)?"
)
_LONGEST_NUMBER = 15  # digits; a longer one is read digit by digit
_STYLES = 5  # of reading a number, at most


def with_numbers_said(text: str) -> list[str]:
    """Lower-case `text` in each style of reading its numbers, likeliest first."""
    styles = range(_STYLES if _NUMBER.search(text) else 1)
    return [_NUMBER.sub(partial(_say_number, style=style), text) for style in styles]


@cache
def _english() -> "inflect.engine":
    import inflect  # takes a second, and most texts hold no digit

    return inflect.engine()


def _say(number: int | str, group: int = 0, zero: str = "zero", andword: str = "") -> str:
    return str(_english().number_to_words(str(number), group=group, andword=andword, zero=zero))


def _count(number: int, unit: str) -> str:
    return f"{_say(number)} {unit if number == 1 else 'pence' if unit == 'penny' else unit + 's'}"


def _say_number(number: re.Match[str], style: int) -> str:
    currency, written, fraction, suffix = number.group("currency", "whole", "fraction", "suffix")
    digits = written.replace(",", "")
    if len(digits) > _LONGEST_NUMBER:
        said = _say(digits + (fraction or ""), group=1)
    elif currency:
        said = _say_money(int(digits), fraction or "00", *CURRENCIES[currency], style)
    elif fraction:
        said = f"{_say(digits)} point {_say(fraction, group=1, zero='oh' if style else 'zero')}"
    elif suffix in ("st", "nd", "rd", "th"):
        said = str(_english().ordinal(_say(digits, andword="and" if style else "")))
    else:
        ways = _say_whole(written)
        said = ways[style % len(ways)] + ("'s" if suffix else "")
    return f" {said} "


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
