"""Other systems, in our phonemes."""

from functools import cache

import hama
import numpy as np
import pocketsphinx

from benchmarks.speech import RATE
from models.features import Floats
from models.phonemes import from_ipa

_HAMAS_OWN = {"a": "AA", "ɐ": "AH", "o": "OW", "e": "EH", "eə": "EH", "ɨ": "IH", "ɪə": "IH", "ɾ": "T"}


@cache
def _hama() -> hama.ASRModel:
    return hama.ASRModel()


def hama_phonemes(samples: Floats) -> list[str]:
    symbols = _hama().transcribe_waveform(samples, RATE).phonemes
    return [name for symbol in symbols if (name := _HAMAS_OWN.get(symbol) or from_ipa(symbol.removesuffix("ʰ")))]


def pocketsphinx_alignment(samples: Floats, words: list[str]) -> list[list[tuple[str, float, float]]]:
    """Each word's phonemes with their starts and ends. One pass finds the words, another their phonemes."""
    decoder = pocketsphinx.Decoder(samprate=RATE, lm=None, bestpath=False, loglevel="FATAL")
    for prepare in (lambda: decoder.set_align_text(" ".join(words)), decoder.set_alignment):
        prepare()
        decoder.start_utt()
        decoder.process_raw((samples * 32767).astype(np.int16).tobytes(), full_utt=True)
        decoder.end_utt()
    return [
        [(phone.name, phone.start / 100, (phone.start + phone.duration) / 100) for phone in word]
        for word in decoder.get_alignment()
        if word.name[0] not in "<["
    ]
