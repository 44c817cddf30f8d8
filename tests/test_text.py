import itertools

import pytest
from hypothesis import given
from hypothesis import strategies as st
from rapidfuzz.distance import Levenshtein

from models.errors import InvalidText
from models.lexicon import Word, pronounce
from models.phonemes import ARPABET, IPA, VISEMES, parse
from models.scoring import closest_pronunciation, first_pronunciation
from models.spoken import readings


@pytest.mark.parametrize(
    ("written", "said"),
    [
        ("“Don’t!”", "don't"),
        ("Café", "cafe"),
        ("nai\u0308ve", "naive"),
        ("well\u2011known", "well known"),
        ("soft\u00adware", "software"),
        ("$2.50", "two dollars fifty cents"),
        ("£1", "one pound"),
        ("1984", "nineteen eighty four"),
        ("1,200", "one thousand two hundred"),
        ("21st", "twenty first"),
        ("-3.14", "minus three point one four"),
        ("50%", "fifty percent"),
        ("Q&A", "q and a"),
        ("3:00", "three o'clock"),
        ("hi🙂", "hi"),
    ],
)
def test_writing_is_read_as_people_say_it(written, said):
    assert " ".join(readings(written)[0]) == said


@pytest.mark.parametrize(
    ("written", "said"),
    [
        ("1½ cups", "one and a half cups"),
        ("3/4 cup w/ milk", "three quarters cup w milk"),
        ("$.99 or 5€ (−5)", "ninety nine cents or five euros minus five"),
        ("$5 million, $1.5M", "five million dollars one point five million dollars"),
        ("12/25/2020 at 3:00", "december twenty fifth twenty twenty at three"),
        ("10-20km vs. #1", "ten to twenty kilometers versus number one"),
        ("example.com/docs/ now", "example dot com docs now"),
        ("the WHO is paintin'", "the w h o is /P EY N T IH N/"),
        ("Nguyen/W IH N/'s", "wins"),
    ],
)
def test_the_usual_reading_is_among_the_variants(written, said):
    spoken = first_pronunciation([word for _, word in pronounce(said)])
    assert closest_pronunciation([word for _, word in pronounce(written)], spoken) == spoken


def test_words_keep_their_spelling_and_may_carry_a_pronunciation():
    words = list(pronounce("I — read/R EH1 D/, and/or he/she"))
    assert [written for written, _ in words] == ["I", "read,", "and/or", "he/she"]
    assert words[1][1].pronunciations == (("R", "EH", "D"),)


def test_an_unknown_word_is_guessed():
    ((_, word),) = pronounce("zorblatting")
    assert word.guessed
    assert Levenshtein.distance(word.pronunciations[0], ["Z", "AO", "R", "B", "L", "AE", "T", "IH", "NG"]) <= 1


@pytest.mark.parametrize(
    ("text", "named"), [("hello 世界", "世界"), ("привет", "привет"), ("a/QQ/", "QQ"), ("a" * 300, "aaa")]
)
def test_what_cannot_be_pronounced_is_named(text, named):
    with pytest.raises(InvalidText, match=named):
        list(pronounce(text))


@given(st.text(st.characters(max_codepoint=0x24F), max_size=30))
def test_any_latin_text_gives_phonemes_or_a_cause(text):
    try:
        words = list(pronounce(text))
    except InvalidText:
        return
    assert all(way and set(way) <= set(ARPABET) for _, word in words for way in word.pronunciations)


def test_every_phoneme_has_a_viseme_and_survives_ipa():
    assert set(VISEMES) == set(ARPABET)
    assert parse(" ".join(IPA.values())) == parse(" ".join(ARPABET).lower()) == ARPABET


symbols = st.lists(st.sampled_from("abc"), max_size=6)


@given(st.lists(st.lists(symbols.filter(len).map(tuple), min_size=1, max_size=3), max_size=4), symbols)
def test_the_closest_pronunciation_is_the_closest_of_all(words, heard):
    every = [sum(choice, ()) for choice in itertools.product(*words)]
    found = closest_pronunciation([Word(tuple(word)) for word in words], heard)
    assert found in every
    assert Levenshtein.distance(found, heard) == min(Levenshtein.distance(way, heard) for way in every)
