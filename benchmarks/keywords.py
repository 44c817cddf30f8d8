"""Keyword search at the default threshold: the share found, and false alarms in speech that lacks the keyword."""

from pathlib import Path

import typer

from benchmarks.speech import row
from models.corpora import Utterance, read_corpus
from models.expected import Expected, expect_keywords
from models.folder import BUNDLED
from models.lexicon import pronounce
from models.recognizer import Recognizer
from models.spotter import Spotter


def _words(text: str) -> str:
    return f" {' '.join(written.lower() for written, _ in pronounce(text))} "


def _measure(name: str, recognizer: Recognizer, keywords: list[Expected], speech: list[Utterance]) -> None:
    """Each keyword counts once in a recording that says it. Inside a longer word, it is a false alarm."""
    said = found = false_alarms = 0
    other_seconds = 0.0
    for utterance in speech:
        text = _words(utterance.text)
        present = {keyword.written for keyword in keywords if f" {keyword.written} " in text}
        with utterance.open() as audio:
            log_probs = recognizer.lattice(audio).log_probs
        matches = [match.keyword for match in Spotter(keywords, recognizer.model).push(log_probs, audio.seconds, True)]
        said, found = said + len(present), found + len(present.intersection(matches))
        false_alarms += sum(keyword not in present for keyword in matches)
        other_seconds += audio.seconds * (len(keywords) - len(present))
    row(name, len(keywords), f"{found / said:.1%} of {said}", f"{false_alarms * 3600 / other_seconds:.2f}")


def main(phrases: Path, sentences: Path, model: Path = BUNDLED) -> None:
    """In `phrases` each recording is one keyword. From `sentences`, every word of seven phonemes or more is one."""
    recognizer = Recognizer(model, "cpu")
    short, long = (read_corpus(path, "test") for path in (phrases, sentences))
    words = {
        w.lower()
        for u in long
        for w, word in pronounce(u.text)
        if len(word.pronunciations[0]) >= 7 and not word.guessed
    }
    row("Keywords", "Count", "Found", "False alarms for each keyword and hour")
    _measure(
        phrases.name,
        recognizer,
        expect_keywords(sorted({_words(u.text).strip() for u in short}), recognizer.model),
        short + long,
    )
    _measure(sentences.name, recognizer, [expect_keywords([word], recognizer.model)[0] for word in sorted(words)], long)


if __name__ == "__main__":
    typer.run(main)
