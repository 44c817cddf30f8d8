"""The command behind docs/paper.md, on a toy."""

import re
import subprocess
import sys

import pytest

from benchmarks.paper.data import Example, Speech, read_speech
from benchmarks.paper.gaussians import Gaussians
from benchmarks.paper.references import bundled_model, pocketsphinx_phones
from models.corpora import read_corpus
from models.errors import PhonecastError
from models.evaluation import Marked, difference, report
from models.phonemes import ARPABET
from tests.recordings import ROOT, SENTENCES, SPEECH
from tests.running import needs
from tests.timit import lay_out_timit

needs_kaldi = needs("gmm-est")


def compare(timit, out, epochs=80):
    command = [sys.executable, "-m", "benchmarks.paper", timit, "--out", out, "--epochs", str(epochs)]
    return subprocess.run(command, cwd=ROOT, capture_output=True, encoding="utf-8", timeout=600)


@pytest.fixture(scope="module")
def finished(tmp_path_factory):
    folder = tmp_path_factory.mktemp("a comparison")
    timit = lay_out_timit(folder / "timit", sentences=SENTENCES[4:], speakers=4)
    done = compare(timit, folder / "out")
    assert done.returncode == 0, done.stderr
    return timit, folder / "out", done.stdout


@needs_kaldi
def test_each_system_learns(finished):
    rates = dict(re.findall(r"^\| ([^|]+) \| ([\d.]+) \|", finished[2], re.MULTILINE))
    assert len(rates) == 8
    assert {system: rate for system, rate in rates.items() if float(rate) > 40} == {}


@needs_kaldi
def test_a_stopped_comparison_does_only_what_is_left_and_ends_the_same(finished):
    timit, out, printed = finished
    figure = (out / "figure-4.png").read_bytes()
    for path in (
        *out.glob("results/CTC*"),
        out / "ctc/epoch-79.pickle",
        out / "ctc/epoch-80.pickle",
        *out.glob("*.png"),
    ):
        path.unlink()
    again = compare(timit, out).stdout
    assert re.findall(r"^\S+: (?:epoch|penalty) \d+", again, re.MULTILINE) == ["ctc: epoch 79", "ctc: epoch 80"]
    assert set(again.splitlines()) <= set(printed.splitlines())
    assert again.partition("| System")[2] == printed.partition("| System")[2]
    assert (out / "figure-4.png").read_bytes() == figure
    assert (out / "figure-1.png").exists()
    assert "another --out" in compare(timit, out, epochs=81).stderr


@needs_kaldi
def test_the_hmm_finds_pauses_that_a_text_does_not_mark(tmp_path):
    timit = lay_out_timit(tmp_path / "timit", sentences=SENTENCES[4:], speakers=4)
    for part in ("TRAIN", "TEST"):
        rows = (f"{row.audio}\t{row.text}" for row in read_corpus(timit / part, "train"))
        (tmp_path / part).write_text("audio\ttext\n" + "".join(rows))
    speech = read_speech(tmp_path / "TRAIN", None, tmp_path / "TEST")
    alignments = Gaussians(tmp_path, speech).alignments()
    assert len(alignments) == len(speech.train)
    for number, alignment in alignments.items():
        classes, lengths = alignment.T
        assert classes[classes > 0].tolist() == speech.target(speech.train[number])
        assert lengths.sum() == len(speech.train[number].inputs)
    assert any(0 in alignment[:, 0] for alignment in alignments.values())


def test_no_test_speech_is_trained_on():
    with pytest.raises(PhonecastError, match="also training"):
        read_speech(SPEECH, None, None)


@pytest.mark.parametrize(("recognise", "most"), [(pocketsphinx_phones, 0.7), (bundled_model, 0.2)])
def test_the_references_recognise(recognise, most):
    test = [Example(utterance, None) for utterance in read_corpus(SPEECH, "test")[:2]]
    assert report(recognise(Speech(ARPABET, [], [], test))).error_rate < most


def test_a_steady_lead_is_certain_however_the_speakers_differ():
    def marked(extra):
        return [Marked(f"{n}", 100, [("AA", "B")] * (10 * n + extra), [], []) for n in range(8)]

    lead, interval = difference(marked(2), marked(0))
    assert (lead, *interval) == pytest.approx([0.02] * 3)
