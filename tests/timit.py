"""The synthesised sentences in TIMIT's layout, with the dictionary's phonemes for phones."""

import soundfile

from models.lexicon import pronounce
from tests.recordings import SENTENCES


def phones(text):
    return ["h#", *(name.lower() for _, word in pronounce(text) for name in word.pronunciations[0]), "h#"]


def lay_out_timit(folder, case=str.upper, sentences=SENTENCES, speakers=2):
    """Every speaker says the same, so a toy is tested on what it was taught."""
    for speaker in ["test/dr1/mtst0", *(f"train/dr1/ftrn{number}" for number in range(speakers))]:
        (place := folder / case(speaker)).mkdir(parents=True)
        for number, (samples, text) in enumerate(sentences):
            soundfile.write(place / case(f"sx{number}.wav"), samples, 16000, "PCM_16", format="NIST")
            (place / case(f"sx{number}.txt")).write_text(f"0 {len(samples)} {text}\n")
            lines = (f"{100 * at} {100 * at + 100} {phone}\n" for at, phone in enumerate(phones(text)))
            (place / case(f"sx{number}.phn")).write_text("".join(lines))
    return folder
