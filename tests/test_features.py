import numpy as np
import pytest
import python_speech_features
from hypothesis import given
from hypothesis import strategies as st

from models.features import FeatureSettings, MelStream, cepstra
from tests.recordings import SAMPLES

SETTINGS = FeatureSettings()


def mfcc(samples, settings=SETTINGS):
    return cepstra(MelStream(settings).push(samples, last=True), settings)


@pytest.mark.parametrize("length", [2, 399, 400, 401, 560, 561, 30000])
@pytest.mark.parametrize("preemphasis", [1.0, 0.97])
def test_frames_equal_python_speech_features(length, preemphasis):
    samples = (SAMPLES[4000:][:length] + np.random.default_rng(0).normal(0, 0.01, length)).astype(np.float32)
    samples[0] = 0  # the two differ in what they assume came before the first sample
    expected = python_speech_features.mfcc(
        samples.astype(float),
        numcep=40,
        nfilt=40,
        preemph=preemphasis,
        ceplifter=0,
        appendEnergy=False,
        winfunc=np.hanning,
    )
    found = mfcc(samples, FeatureSettings(preemphasis=preemphasis, floor=1e-30))
    np.testing.assert_allclose(found, expected, atol=2e-3)


@given(st.lists(st.integers(0, 3000), max_size=8))
def test_blocks_give_the_frames_of_the_whole(cuts):
    samples, stream = SAMPLES[8000:11000], MelStream(SETTINGS)
    *blocks, last = np.split(samples, sorted(cuts))
    energies = np.concatenate([*map(stream.push, blocks), stream.push(last, last=True)])
    np.testing.assert_allclose(cepstra(energies, SETTINGS), mfcc(samples), atol=1e-3)


def test_a_dc_offset_changes_nothing():
    np.testing.assert_allclose(mfcc(SAMPLES + np.float32(0.25)), mfcc(SAMPLES), atol=1e-3)
