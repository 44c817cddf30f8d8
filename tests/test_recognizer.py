import shutil
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from models.corpora import read_corpus
from models.errors import PhonecastError
from models.evaluation import mark, recognize_and_mark, report, scorable
from models.folder import BUNDLED, DESCRIPTION, INT8_GRAPH
from models.intervals import place, tidy
from models.lexicon import Word
from models.recognizer import Recognizer
from models.transcriber import Transcriber
from models.windows import FILE, LIVE, Lattice
from tests.recordings import JOINED, JOINED_TEXT, SAMPLES, assert_in_order, error_rate, opened


@pytest.mark.parametrize("decoder", ["prefix_search", "best_path"])
@pytest.mark.parametrize("pace", [FILE, LIVE])
def test_long_speech_is_heard_across_windows(recognizer, decoder, pace):
    audio = opened(np.tile(JOINED, 4))
    phonemes = recognizer.recognize(audio, decoder, pace)
    assert audio.seconds > FILE.blocks * FILE.block_seconds
    assert error_rate(phonemes, " ".join([JOINED_TEXT] * 4)) < 0.15
    assert_in_order([phoneme._asdict() for phoneme in phonemes], audio.seconds)
    again = next(phoneme for phoneme in phonemes if phoneme.start > len(JOINED) / 16000)
    assert again.start - len(JOINED) / 16000 == pytest.approx(phonemes[0].start, abs=0.05)


@pytest.mark.parametrize("seconds", [12.01, 18.02, 24.5, 64.8, 64.81, 66, 90])
def test_lanes_join_into_what_one_pass_gives(recognizer, monkeypatch, seconds):
    speech = np.resize(JOINED, round(seconds * 16000))
    in_lanes = recognizer.lattice(opened(speech))
    monkeypatch.setattr("models.recognizer.FILE", replace(FILE, most_lanes=1))
    whole = recognizer.lattice(opened(speech))
    assert len(in_lanes) == len(whole) == pytest.approx(seconds / 0.03, abs=1)
    assert (in_lanes.log_probs.argmax(axis=1) == whole.log_probs.argmax(axis=1)).mean() > 0.96
    assert (in_lanes.timing.argmax(axis=2) == whole.timing.argmax(axis=2)).mean() > 0.9


@pytest.mark.parametrize(("name", "limit"), [("dev-clean", 0.1), ("dev-commonvoice", 0.24), ("timit", 0.14)])
def test_recorded_speech(recognizer, samples, name, limit):
    utterances = scorable(read_corpus(samples / name, "test"))
    assert report([recognize_and_mark(recognizer, utterance) for utterance in utterances]).error_rate < limit


def test_a_pause_is_a_gap(recognizer):
    phonemes = recognizer.recognize(opened(np.concatenate([SAMPLES, np.zeros(32000), SAMPLES])))
    assert not [phoneme for phoneme in phonemes if phoneme.end > 3.05 and phoneme.start < 5.05]
    assert sum(phoneme.end - phoneme.start for phoneme in phonemes) > 4.4


@given(st.lists(st.tuples(st.integers(0, 3), st.sampled_from([1, 1, 2, 5, 90])), max_size=30), st.integers(1, 20))
def test_finals_spell_the_whole_path_once_in_bounded_memory(recognizer, runs, block):
    path = np.array([label for label, length in runs for _ in range(length)], int)
    log_probs = np.log(np.eye(40, dtype=np.float32)[path] * 0.96 + 0.001)
    transcriber, finals = Transcriber(recognizer.model, "best_path"), []
    for first in range(0, len(path) + 1, block):
        window, last = log_probs[first : first + block + 16].copy(), first + block > len(path)
        lattice = Lattice(window, np.empty((len(window), 3, 0), np.float32))
        finals += transcriber.push(lattice, min(block, len(window)), (first + len(window)) * 0.03 + 0.015, last)[0]
        assert len(transcriber._kept) <= 60 + block
    expected = path[(np.diff(path, prepend=0) != 0) & (path != 0)]
    assert [phoneme.label for phoneme in finals] == [recognizer.model.labels[label - 1] for label in expected]
    assert_in_order([phoneme._asdict() for phoneme in finals], len(path) * 0.03 + 0.016)


def test_boundaries_follow_the_timing_output_and_not_the_spikes():
    sounds = np.repeat([0, 1, 2, 0, 1, 0], [7, 13, 9, 20, 6, 5])
    timing = (10 * np.eye(3, dtype=np.float32)[sounds]).reshape(-1, 3, 3)
    starts = np.array([3, 9, 17])
    assert place(timing, np.array([1, 2, 1]), starts, starts + 1).tolist() == [[7, 20, 49], [20, 29, 55]]


@given(st.lists(st.tuples(st.floats(-1, 3), st.floats(-1, 3)), min_size=1, max_size=20))
def test_tidy_intervals_are_in_order(times):
    starts, ends = tidy(np.array(times).T, 0, 1.0005)
    assert_in_order([{"start": start, "end": end} for start, end in zip(starts, ends, strict=True)], 1.0005)


def test_a_report_sums_edits_over_the_first_pronunciations():
    class Row:
        speaker, words = "s", (Word((("A", "B", "C"), ("A", "C"))), Word((("D", "E"),)))

    result = report([mark(Row, list(heard), [1] * len(heard)) for heard in ("ACDE", "XABCDF", "ABCD")])
    assert (result.substitutions, result.insertions, result.deletions, result.phonemes) == (1, 1, 1, 15)
    assert result.interval[0] <= result.error_rate == 0.2 <= result.interval[1]
    assert {(c.expected, c.heard) for c in result.confusions} == {(None, "X"), ("E", "F"), ("E", None)}
    assert result.calibration_error == pytest.approx(2 / 14)


@pytest.mark.parametrize(
    ("name", "content", "cause"),
    [
        (DESCRIPTION, '{"format_version": 99}', "newer"),
        (DESCRIPTION, "{", "damaged"),
        (INT8_GRAPH, "junk", "did not start"),
    ],
)
def test_a_bad_model_folder_is_named(tmp_path, name, content, cause):
    folder = Path(shutil.copytree(BUNDLED, tmp_path / "model"))
    (folder / name).write_text(content)
    with pytest.raises(PhonecastError, match=cause):
        Recognizer(folder, "cpu")
