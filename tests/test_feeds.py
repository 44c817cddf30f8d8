"""What a training step is given: its batches, and each clip's target."""

from itertools import islice

import numpy as np
import pytest
from rich.progress import Progress

from models.corpora import read_corpus
from models.folder import BUNDLED, read_description
from models.lexicon import pronounce
from models.training.augment import Augmenter
from models.training.batches import Batcher
from models.training.feeds import made_ahead, on_demand
from models.training.recipe import read_recipe
from models.training.store import store_clips
from models.training.targets import spellings, spelt, target
from tests.recordings import SPEECH

MODEL = read_description(BUNDLED)


@pytest.mark.parametrize(
    ("heard", "said"),
    [
        ("DH IY L IH V R IY D", "DH IY L IH V R IY D"),
        ("DH AH L AY R EH D Z", "DH AH L AY V R EH D"),
        ("S", "DH AH L AY V R EH D"),
        (None, "DH AH L AY V R EH D"),
    ],
)
def test_a_target_follows_the_pronunciations_heard(heard, said):
    words = spellings([word for _, word in pronounce("the live read")], MODEL)
    assert target(words, heard and spelt(MODEL.classes(heard.split()))) == MODEL.classes(said.split())


@pytest.mark.filterwarnings("ignore:This DataLoader will create")
@pytest.mark.parametrize(("feed", "threads"), [(on_demand, 2), (made_ahead, 1), (made_ahead, 3)])
def test_a_feed_gives_every_clip_and_no_batch_twice(tmp_path, feed, threads):
    clips = store_clips(read_corpus(SPEECH, "train"), MODEL.features, tmp_path, 1, Progress(disable=True))
    recipe = read_recipe("default", 1)
    batcher = Batcher(clips, None, Augmenter(recipe.augment, MODEL.features, []), recipe, MODEL)
    batches = [share() for shares in islice(feed(batcher, threads, np.random.default_rng(0)), 12) for share in shares]
    assert len({batch.mfcc.numpy().tobytes() for batch in batches}) == len(batches) >= 12
    given = {tuple(words) for batch in batches for words in batch.words if words}
    assert given == {tuple(spellings(clip.utterance.words, MODEL)) for clip in clips}
