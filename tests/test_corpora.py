import pytest

from models.corpora import read_corpus
from models.errors import PhonecastError
from models.scoring import first_pronunciation

CAT, DOG = ("K", "AE", "T"), ("D", "AO", "G")


def lay_out(folder, files):
    for name, text in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(text if isinstance(text, bytes) else text.encode())


def said(path, split="train", phones=False):
    return [(row.audio.name, first_pronunciation(row.words)) for row in read_corpus(path, split, phones=phones)]


@pytest.mark.parametrize(
    "manifest",
    [
        "audio\ttext\né.wav\tcat\nb.wav\tdog\n",
        "audio\ttext\r\né.wav\tcat\r\nb.wav\tdog\r\n\t\r\n".encode("utf-8-sig"),
        "audio\ttext\r\né.wav\tcat\r\nb.wav\tdog\r\n".encode("utf-16"),
        "audio\ttext\r\né.wav\t“cat”\r\nb.wav\tdog\r\n".encode("cp1252"),
        'My corpus\n\n Text \tnote\tAUDIO\n"cat\t\té.wav\n"""dog"""\tx\t"b.wav"',
        'audio,text\né.wav,"cat,"\nb.wav,dog\n',
        "audio\ttext\tphonemes\né.wav\tmouse\tK AE1 T\nb.wav\tdog\t\n",
    ],
)
def test_manifests_read_alike_however_they_were_saved(tmp_path, manifest):
    lay_out(tmp_path, {"é.wav": "", "b.wav": "", "manifest.tsv": manifest})
    assert said(tmp_path) == said(tmp_path / "manifest.tsv") == [("é.wav", CAT), ("b.wav", DOG)]


def test_every_bad_row_is_named_by_file_and_line(tmp_path):
    lay_out(
        tmp_path,
        {"a.wav": "", "m.tsv": "audio\ttext\na.wav\tcat\n\nlost.wav\tcat\na.wav\t\na.wav\t猫\na.wav\tcat\tdog\n"},
    )
    with pytest.raises(PhonecastError) as refusal:
        said(tmp_path / "m.tsv")
    causes = ["no audio file", "no words", "猫", "more cells"]
    for number, (line, cause) in enumerate(zip(str(refusal.value).splitlines(), causes, strict=True), start=4):
        assert f"m.tsv, line {number}: " in line
        assert cause in line


def test_librispeech(tmp_path):
    lay_out(tmp_path, {"dev/19/198/19-198.trans.txt": "19-198-0000 CAT\n", "dev/19/198/19-198-0000.flac": ""})
    assert said(tmp_path) == [("19-198-0000.flac", CAT)]
    assert read_corpus(tmp_path, "test")[0].speaker == "19"


def test_common_voice_keeps_its_splits(tmp_path):
    header = "client_id\tpath\tsentence\tup_votes\n"
    tables = {"train.tsv": header + 'x\ta.mp3\t"Cat\t2\n', "test.tsv": header + "y\tb.mp3\tDog.\t2\n"}
    lay_out(tmp_path, {"clips/a.mp3": "", "clips/b.mp3": "", **tables})
    assert (said(tmp_path), said(tmp_path, "test")) == ([("a.mp3", CAT)], [("b.mp3", DOG)])


@pytest.mark.parametrize("case", [str.upper, str.lower])
def test_timit_keeps_its_splits(tmp_path, case):
    for name, text in (("train/dr1/fa0/sa1", "Cat."), ("test/dr1/mb0/sa2", "Dog.")):
        lay_out(tmp_path, {case(f"{name}.wav"): "", case(f"{name}.phn"): "", case(f"{name}.txt"): f"0 46797 {text}\n"})
    assert said(tmp_path) == said(tmp_path / case("train"), "test") == [(case("sa1.wav"), CAT)]
    assert said(tmp_path, "test") == [(case("sa2.wav"), DOG)]
    (tmp_path / case("train/dr1/fa0/sa1.txt")).unlink()
    with pytest.raises(PhonecastError, match=case("sa1.phn")):
        said(tmp_path)


@pytest.mark.parametrize("case", [str.upper, str.lower])
@pytest.mark.parametrize("encoding", ["ascii", "utf-8-sig", "utf-16"])
def test_timit_gives_its_phones_when_asked(tmp_path, case, encoding):
    labels = "0 10 h#\r\n10 20 kcl\r\n20\t30\tax-h\r\n\r\n".encode(encoding)
    lay_out(tmp_path, {case(name): labels for name in ("sa1.wav", "sa1.phn", "sa1.wav.wav", "._sa1.phn")})
    assert said(tmp_path, phones=True) == [(case("sa1.wav"), ("h#", "kcl", "ax-h"))]


@pytest.mark.parametrize(
    ("labels", "cause"),
    [
        (None, "SA2.WAV: Its SA2.PHN is missing"),
        ("0 10 h#\n10 20 sil\n", "SA2.PHN, line 2: 'sil' is not one of"),
        ("0 10 h#\n10 2", "SA2.PHN, line 2: The line is not"),
        ("", "SA2.PHN: The file is empty"),
    ],
)
def test_a_bad_timit_label_file_is_named(tmp_path, labels, cause):
    lay_out(tmp_path, {"SA1.WAV": "", "SA1.PHN": "0 10 h#", "SA2.WAV": ""})
    lay_out(tmp_path, {} if labels is None else {"SA2.PHN": labels})
    with pytest.raises(PhonecastError, match=cause):
        said(tmp_path, phones=True)


def test_the_timit_sample_reads_by_phones_and_by_text(samples):
    by_phones, by_text = said(samples / "timit", phones=True), said(samples / "timit")
    assert [name for name, _ in by_phones] == [name for name, _ in by_text]
    assert all(phones[0] == phones[-1] == "h#" for _, phones in by_phones)
    assert all(phonemes[0].isupper() for _, phonemes in by_text)
