"""The 39 phonemes of CMUdict, and their spellings."""

import re
from collections.abc import Sequence

from models.errors import InvalidText

IPA = {
    "AA": "ɑ", "AE": "æ", "AH": "ʌ", "AO": "ɔ", "AW": "aʊ", "AY": "aɪ", "B": "b", "CH": "tʃ", "D": "d", "DH": "ð",
    "EH": "ɛ", "ER": "ɝ", "EY": "eɪ", "F": "f", "G": "ɡ", "HH": "h", "IH": "ɪ", "IY": "i", "JH": "dʒ", "K": "k",
    "L": "l", "M": "m", "N": "n", "NG": "ŋ", "OW": "oʊ", "OY": "ɔɪ", "P": "p", "R": "ɹ", "S": "s", "SH": "ʃ",
    "T": "t", "TH": "θ", "UH": "ʊ", "UW": "u", "V": "v", "W": "w", "Y": "j", "Z": "z", "ZH": "ʒ",
}  # fmt: skip
ARPABET = tuple(IPA)

_MOUTH_SHAPES = {  # Rhubarb Lip Sync's; its X is a pause
    "A": "P B M",  # lips closed
    "B": "CH D DH G IH IY JH K N NG S SH T TH Y Z ZH",  # teeth together
    "C": "AE AH EH EY HH",  # open
    "D": "AA AW AY",  # wide open
    "E": "AO ER OY R",  # slightly rounded
    "F": "OW UH UW W",  # puckered
    "G": "F V",  # teeth on the lower lip
    "H": "L",  # tongue raised
}
VISEMES = {phoneme: shape for shape, phonemes in _MOUTH_SHAPES.items() for phoneme in phonemes.split()}

_FROM_IPA = {ipa: name for name, ipa in IPA.items()} | {
    "ə": "AH", "ɚ": "ER", "ɜ": "ER", "ɒ": "AA", "əʊ": "OW", "g": "G", "r": "R", "ɫ": "L", "ʧ": "CH", "ʤ": "JH",
}  # fmt: skip
_UNSTRESSED = {name + stress: name for name in IPA for stress in ("", "0", "1", "2")}
_IPA_MARKS = re.compile("[ˈˌː\u0361]")  # stress, length, and the tie of an affricate


def from_ipa(symbol: str) -> str | None:
    return _FROM_IPA.get(_IPA_MARKS.sub("", symbol))


def without_stress(symbols: Sequence[str]) -> tuple[str, ...]:
    """Drops ARPAbet's stress digits; labels of other sets stay as they are."""
    return tuple(_UNSTRESSED.get(symbol, symbol) for symbol in symbols)


def parse(phonemes: str) -> tuple[str, ...]:
    """Phonemes between spaces, in ARPAbet (with or without stress, in either case) or IPA, as ARPAbet."""
    parsed = []
    for symbol in phonemes.split():
        if not (known := _UNSTRESSED.get(symbol.upper()) or from_ipa(symbol)):
            raise InvalidText(f"There is no phoneme {symbol[:20]!r}: use ARPAbet or IPA, with spaces between phonemes.")
        parsed.append(known)
    return tuple(parsed)
