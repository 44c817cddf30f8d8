"""Two recognisers trained elsewhere, on the same test: one checks our HMM, and the other is what phonecast serves."""

import numpy as np
import pocketsphinx

from benchmarks.paper.data import Speech
from benchmarks.speech import RATE, samples_of
from models.evaluation import Marked, mark, recognize_and_mark
from models.phonemes import ARPABET
from models.recognizer import Recognizer

_SEARCH = {"lw": 2.0, "beam": 1e-20, "pbeam": 1e-20}


def pocketsphinx_phones(speech: Speech) -> list[Marked]:
    """Its own English triphones, with its phone language model."""
    language = pocketsphinx.get_model_path("en-us/en-us-phone.lm.bin")
    decoder = pocketsphinx.Decoder(samprate=RATE, lm=None, allphone=language, loglevel="FATAL", **_SEARCH)
    marked = []
    for example in speech.test:
        decoder.start_utt()
        decoder.process_raw((samples_of(example.utterance) * 32767).astype(np.int16).tobytes(), full_utt=True)
        decoder.end_utt()
        marked.append(mark(example.utterance, [phone.word for phone in decoder.seg() or () if phone.word in ARPABET]))
    return marked


def bundled_model(speech: Speech) -> list[Marked]:
    recognizer = Recognizer(device="cpu")
    return [recognize_and_mark(recognizer, example.utterance) for example in speech.test]
