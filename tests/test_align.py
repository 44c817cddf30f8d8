import csv
import io
import subprocess

import numpy as np
import pytest

from tests.recordings import JOINED, JOINED_TEXT, SAMPLE, SAMPLE_TEXT, SENTENCES, assert_in_order, saved
from tests.running import needs

WAV = SAMPLE.read_bytes()


@pytest.fixture
def align(server):
    def post(audio=WAV, **fields):
        reply = server.client.post("/v1/align", files={"file": ("my clip.wav", audio)}, data=fields)
        if reply.is_success and "format" not in fields:
            assert_in_order([p for word in reply.json()["words"] for p in word["phonemes"]], reply.json()["duration"])
        return reply

    return post


def test_words_keep_their_spelling_and_score_well(align):
    reply = align(text="“Please” bring — the YELLOW-umbrélla 2 the station!").json()
    assert [word["word"] for word in reply["words"]] == [
        "“Please”",
        "bring",
        "the",
        "YELLOW-umbrélla",
        "2",
        "the",
        "station!",
    ]
    assert reply["score"] > 0.85
    assert -30 < reply["log_probability"] < 0
    assert reply["words"][0]["start"] == pytest.approx(0.2, abs=0.08)


def test_a_wrong_phoneme_scores_low_and_names_what_was_heard(align):
    words = align(text=SAMPLE_TEXT.replace("yellow", "mellow")).json()["words"]
    wrong, *rest = words[3]["phonemes"]
    assert (wrong["phoneme"], wrong["heard"]) == ("M", "Y")
    assert wrong["score"] < 0.5 < min(phoneme["score"] for phoneme in rest)


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "cp1252"])
def test_a_transcript_as_windows_saves_it(server, encoding):
    reply = server.client.post("/v1/align", files={"file": WAV, "text": (None, "Please don’t".encode(encoding))})
    assert [word["word"] for word in reply.json()["words"]] == ["Please", "don’t"]


def test_missing_and_extra_sounds(align):
    words = align(text="Please bring the yellow umbrella to the sation/S EY SH AH N K/").json()["words"]
    assert words[-1]["inserted"] == ["T"]
    assert [phoneme["heard"] for phoneme in words[-1]["phonemes"]] == ["S", "EY", "SH", "AH", "N", None]


def test_phonemes_in_either_alphabet_are_one_word(align):
    (ipa,), (arpabet,) = (align(phonemes=said, alphabet="ipa").json()["words"] for said in ("p l ˈiː z", "P L IY1 Z"))
    assert ipa["phonemes"] == arpabet["phonemes"]
    assert [phoneme["heard"] for phoneme in ipa["phonemes"]] == ["p", "l", "i", "z"]


def test_a_skipped_or_added_sentence_does_not_derail_the_rest(align):
    audio, texts = saved(np.tile(JOINED, 3)), [text for _, text in SENTENCES] * 3
    true = align(audio, text=" ".join(texts)).json()["words"]
    added = "Nobody ever spoke these extra words about gigantic purple elephants."
    words = align(audio, text=" ".join([*texts[:4], added, *texts[4:9], *texts[10:]])).json()["words"]
    place, skipped = (len(" ".join(texts[:count]).split()) for count in (4, 9))
    assert np.mean([word["score"] for word in words[place : place + 10]]) < 0.3
    del words[place : place + 10], true[skipped : skipped + len(texts[9].split())]
    assert np.mean([abs(word["end"] - other["end"]) < 0.03 for word, other in zip(words, true, strict=True)]) > 0.97


def test_a_text_is_found_within_long_audio_that_it_does_not_cover(align):
    quiet = np.zeros(16000 * 600, np.float32)
    words = align(saved(np.concatenate([quiet, JOINED, quiet]), format="FLAC"), text=JOINED_TEXT).json()["words"]
    assert 600 < words[0]["start"] < words[-1]["end"] < 600 + len(JOINED) / 16000


def test_a_long_string_of_phonemes_aligns_like_its_text(align):
    audio = saved(np.tile(JOINED, 2))
    by_text = align(audio, text=f"{JOINED_TEXT} {JOINED_TEXT}").json()
    said = [phoneme["phoneme"] for word in by_text["words"] for phoneme in word["phonemes"]]
    by_phonemes = align(audio, phonemes=" ".join(said)).json()
    assert by_phonemes["log_probability"] == pytest.approx(by_text["log_probability"], abs=1)
    assert by_phonemes["score"] == pytest.approx(by_text["score"], abs=0.02)


def test_a_text_fits_until_it_has_more_phonemes_than_steps(align):
    silence = saved(np.zeros(4800))
    assert align(silence, phonemes="S " * 10).json()["score"] < 0.05
    assert "11 phonemes" in align(silence, phonemes="S " * 11).json()["detail"]


@pytest.mark.parametrize(
    ("fields", "cause"),
    [
        ({}, "empty"),
        ({"text": " ... "}, "no word"),
        ({"phonemes": "P QQ"}, "QQ"),
        ({"text": "你好"}, "你好"),
        ({"text": "a " * 300_000}, "500000"),
        ({"text": "100010001000101 " * 9000}, "numbers"),
    ],
)
def test_bad_text_is_named(align, fields, cause):
    reply = align(**fields)
    assert (reply.status_code, reply.json()["code"]) == (422, "invalid_text")
    assert cause in reply.json()["detail"]


@needs("praat")
def test_praat_opens_the_textgrid(align, tmp_path):
    text = SAMPLE_TEXT.replace("yellow", '"yéllow"')
    (tmp_path / "a.TextGrid").write_bytes(align(text=text, format="textgrid", alphabet="ipa").content)
    (tmp_path / "list.praat").write_text(
        'Read from file: "a.TextGrid"\nfor tier to 2\nname$ = Get tier name: tier\nappendInfo: name$, " "\n'
        "count = Get number of intervals: tier\nfor i to count\nlabel$ = Get label of interval: tier, i\n"
        'appendInfo: label$, " "\nendfor\nendfor\n'
    )
    listed = subprocess.run(["praat", "--utf8", "--run", tmp_path / "list.praat"], capture_output=True, check=True)
    assert listed.stdout.decode().split()[:14] == ["words", *text.split(), "phones", "p", "l", "i", "z"]


def test_csv_keeps_words_as_text(align):
    rows = list(csv.DictReader(io.StringIO(align(text='=please @bring, "the"', format="csv").text)))
    assert list(dict.fromkeys(row["word"] for row in rows)) == ["'=please", "'@bring,", '"the"']


def test_ctm_csv_and_visemes_agree_with_json(server):
    def post(format):
        return server.client.post("/v1/phonemes", files={"file": ("my clip.wav", WAV)}, data={"format": format})

    phonemes = post("json").json()["phonemes"]
    lines, rows = map(str.split, post("ctm").text.splitlines()), csv.DictReader(io.StringIO(post("csv").text))
    for phoneme, (name, _, start, length, label, _), row in zip(phonemes, lines, rows, strict=True):
        assert (name, label, row["phoneme"], float(row["end"])) == (
            "my_clip",
            phoneme["phoneme"],
            label,
            phoneme["end"],
        )
        assert float(start) + float(length) == pytest.approx(phoneme["end"])
    cues = post("visemes").json()["mouthCues"]
    assert [cue["start"] for cue in cues] == [0, *(cue["end"] for cue in cues[:-1])]
    assert "".join(cue["value"] for cue in cues).startswith("XAHB")
    assert cues[-1]["end"] == 3.03


def test_keywords_are_found_as_typed(server):
    keywords = ["Hot Chocolate!", "/T ER T AH L/", "kitchen light", "television", "purple elephant"]
    reply = server.client.post("/v1/keywords", content=saved(np.tile(JOINED, 2)), params={"keyword": keywords}).json()
    assert [match["keyword"] for match in reply["matches"]] == [keywords[1], keywords[0], keywords[2]] * 2
    assert_in_order(reply["matches"], reply["duration"])
    assert server.client.post("/v1/keywords", content=WAV).status_code == 422
