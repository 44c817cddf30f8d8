"""Recognisers behind one call: the bytes of a 16 kHz WAV in, our phonemes out. Each imports only what it needs."""

import io
import time
from collections.abc import Callable
from pathlib import Path

import soundfile

from models.choices import Device
from models.phonemes import from_ipa

Listener = Callable[[bytes], list[str]]

_HAMAS_OWN = {"a": "AA", "ɐ": "AH", "o": "OW", "e": "EH", "eə": "EH", "ɨ": "IH", "ɪə": "IH", "ɾ": "T"}
_WAV2VEC2 = "facebook/wav2vec2-base-960h"


def phonecast(model: Path, device: Device) -> Listener:
    from models.audio.file import AudioFile
    from models.recognizer import Recognizer

    recognizer = Recognizer(model, device)
    return lambda wav: [phoneme.label for phoneme in recognizer.recognize(AudioFile(io.BytesIO(wav)))]


def hama() -> Listener:
    from hama import ASRModel

    model = ASRModel()

    def listen(wav: bytes) -> list[str]:
        symbols = model.transcribe_waveform(*soundfile.read(io.BytesIO(wav), dtype="float32")).phonemes
        return [name for symbol in symbols if (name := _HAMAS_OWN.get(symbol) or from_ipa(symbol.removesuffix("ʰ")))]

    return listen


def pocketsphinx() -> Listener:
    """Its `allphone` search, with the weights and beams that its documentation gives for recognising phonemes."""
    from pocketsphinx import Decoder, get_model_path

    phones = get_model_path("en-us/en-us-phone.lm.bin")
    decoder = Decoder(allphone=phones, lm=None, lw=2.0, beam=1e-20, pbeam=1e-20, loglevel="FATAL")

    def listen(wav: bytes) -> list[str]:
        decoder.start_utt()
        decoder.process_raw(soundfile.read(io.BytesIO(wav), dtype="int16")[0].tobytes(), full_utt=True)
        decoder.end_utt()
        return [segment.word for segment in decoder.seg() or () if segment.word != "SIL" and segment.word[0] != "+"]

    return listen


def wav2vec2() -> Listener:
    """Its words, pronounced as our references are."""
    import torch
    from transformers import Wav2Vec2ForCTC, Wav2Vec2Processor, logging

    from models.lexicon import pronounce

    torch.set_num_threads(1)
    logging.set_verbosity_error()
    logging.disable_progress_bar()
    processor, model = Wav2Vec2Processor.from_pretrained(_WAV2VEC2), Wav2Vec2ForCTC.from_pretrained(_WAV2VEC2)

    def listen(wav: bytes) -> list[str]:
        samples, rate = soundfile.read(io.BytesIO(wav), dtype="float32")
        with torch.inference_mode():
            logits = model(**processor(samples, sampling_rate=rate, return_tensors="pt")).logits
        text = processor.batch_decode(logits.argmax(-1))[0].lower()
        return [phoneme for _, word in pronounce(text) for phoneme in word.pronunciations[0]]

    return listen


def measure(make: Callable[[], Listener], wavs: list[Path]) -> tuple[list[list[str]], float, float]:
    """For a process of its own: what was heard, the seconds that took, and the most megabytes resident."""
    listen = make()
    listen(wavs[0].read_bytes())
    began = time.perf_counter()
    heard = [listen(wav.read_bytes()) for wav in wavs]
    seconds = time.perf_counter() - began
    # getrusage would count the memory of the process that started this one.
    kilobytes = Path("/proc/self/status").read_text().partition("VmHWM:")[2].split()[0]
    return heard, seconds, int(kilobytes) * 1024 / 1e6
