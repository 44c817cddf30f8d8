"""Audio as people save it gives the clean file's phonemes and its true duration."""

import random
import subprocess

import numpy as np
import pytest
import soxr
from rapidfuzz.distance import Levenshtein

from benchmarks.corruption import FFMPEG_OPTIONS, UNCOMPRESSED, corrupted, every_format
from models.errors import InvalidOption, NoAudio, PhonecastError, UnsupportedAudio
from tests.recordings import SAMPLE, SAMPLES, opened, saved
from tests.running import needs

SECONDS = len(SAMPLES) / 16000


@pytest.fixture(scope="module")
def assert_clean(recognizer):
    clean = [phoneme.label for phoneme in recognizer.recognize(opened(SAMPLES))]

    def check(data, slack=0.001, edits=1):
        audio = opened(data)
        assert Levenshtein.distance([phoneme.label for phoneme in recognizer.recognize(audio)], clean) <= edits
        assert audio.seconds == pytest.approx(SECONDS, abs=slack)
        assert not audio.truncated

    return check


@pytest.mark.parametrize(
    "kind",
    [
        *(f"WAV {subtype}" for subtype in ["PCM_U8", "PCM_24", "PCM_32", "FLOAT", "DOUBLE", "ULAW", "ALAW"]),
        *(f"{format} PCM_16" for format in UNCOMPRESSED),
    ],
)
def test_uncompressed_formats(assert_clean, kind):
    assert_clean(saved(SAMPLES, 16000, *kind.split()), edits=3 if kind.endswith(("U8", "LAW")) else 0)


@needs("ffmpeg")
@pytest.mark.parametrize("kind", FFMPEG_OPTIONS)
def test_codecs_and_containers(assert_clean, kind):
    assert_clean(every_format()[kind], slack=0.15, edits=3)


@pytest.mark.parametrize("size", [b"\0\0\0\0", b"\xff\xff\xff\xff", b"\x00\xf0\xff\x7f"])
def test_a_wav_whose_header_has_no_size(assert_clean, size):
    data = saved(SAMPLES)
    assert_clean(data[:4] + size + data[8:40] + size + data[44:], edits=0)


@pytest.mark.parametrize("rate", [8000, 11025, 22050, 44100, 48000, 192000])
def test_rates(assert_clean, rate):
    assert_clean(saved(soxr.resample(SAMPLES, 16000, rate), rate), edits=4 if rate < 16000 else 1)


@pytest.mark.parametrize("gains", [[1, 1], [0, 1], [1, -1], [0, 0, 1, 0, 0, 0], [0.5, -1, 0]])
def test_channels(assert_clean, gains):
    assert_clean(saved(SAMPLES[:, None] * gains, subtype="FLOAT"))


@pytest.mark.parametrize(("gain", "offset"), [(1, 0.3), (32768, 0), (2**31, 0), (0.1, 0)])
def test_levels(assert_clean, gain, offset):
    assert_clean(saved(SAMPLES * gain + offset, subtype="FLOAT"), edits=2 if gain < 1 else 0)


def test_a_stray_sample_does_not_change_the_scale(assert_clean):
    assert_clean(saved(np.where(np.arange(len(SAMPLES)) == 100, 20, SAMPLES), subtype="FLOAT"), edits=2)


@needs("ffmpeg")
@pytest.mark.parametrize("name", ["late.mp4", "late.mkv"])
def test_sound_that_starts_after_its_video_keeps_its_place(recognizer, tmp_path, name):
    inputs = ["-f", "lavfi", "-i", "color=s=32x32:d=6", "-itsoffset", "1.5", "-i", SAMPLE]
    subprocess.run(["ffmpeg", "-v", "error", *inputs, "-c:v", "mpeg4", tmp_path / name], check=True)
    audio = opened((tmp_path / name).read_bytes())
    late, plain = recognizer.recognize(audio), recognizer.recognize(opened(SAMPLES))
    assert late[5].start - plain[5].start == pytest.approx(1.5, abs=0.1)
    assert not audio.truncated


def test_one_channel_can_be_chosen(recognizer):
    data = saved(SAMPLES[:, None] * [0, 1])
    assert recognizer.recognize(opened(data, channel=1)) == []
    assert recognizer.recognize(opened(data, channel=2))
    with pytest.raises(InvalidOption, match="no channel 3"):
        recognizer.recognize(opened(data, channel=3))


@pytest.mark.parametrize("format", ["WAV", "RF64", "FLAC", "AIFF", "CAF", "NIST", "MP3", "OGG"])
def test_a_file_cut_short_gives_what_can_be_read_and_says_so(recognizer, format):
    data = saved(np.tile(SAMPLES, 3), format=format)
    audio = opened(data[: len(data) * 2 // 3])
    assert len(recognizer.recognize(audio)) > 35
    assert audio.truncated
    assert SECONDS < audio.seconds < 2.2 * SECONDS


@pytest.mark.parametrize(
    ("data", "error"),
    [
        (b"", NoAudio),
        (b"not audio at all\n" * 100, UnsupportedAudio),
        (SAMPLE.read_bytes()[:30], UnsupportedAudio),
        (saved(np.full(8000, np.nan), subtype="FLOAT"), UnsupportedAudio),
        (saved(SAMPLES, 1), UnsupportedAudio),
        (f"#EXTM3U\n#EXT-X-TARGETDURATION:9\n#EXTINF:3,\nfile:{SAMPLE}\n#EXT-X-ENDLIST\n".encode(), UnsupportedAudio),
        (b"ffconcat version 1.0\nfile docs/sample.wav\n", UnsupportedAudio),
    ],
    ids=["empty", "text", "half a header", "NaN", "one hertz", "playlist", "concat script"],
)
def test_what_is_not_audio_is_refused(recognizer, data, error):
    with pytest.raises(error):
        recognizer.recognize(opened(data))


@pytest.mark.parametrize("length", [1, 399, 400, 500, 900, 16000 * 40])
def test_silence_of_any_length_has_no_phonemes(recognizer, length):
    assert recognizer.recognize(opened(np.zeros(length))) == []


@needs("ffmpeg")
@pytest.mark.parametrize("kind", [*UNCOMPRESSED, *FFMPEG_OPTIONS])
def test_corrupt_files_give_a_result_or_a_cause(recognizer, kind):
    data, seeded, causes = every_format()[kind], random.Random(0), []
    for _ in range(12):
        try:
            recognizer.recognize(opened(corrupted(data, seeded)))
        except PhonecastError as error:
            causes.append(error.code)
    assert set(causes) <= {"unsupported_audio", "no_audio"}
