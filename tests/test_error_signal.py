import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from scipy.special import log_softmax, logsumexp

import decoders
from tests.lattices import lattices, spelt


def random_case(frames, classes, length, blank):
    random = np.random.default_rng(frames)
    return random.normal(0, 2, (frames, classes)), random.choice(np.delete(np.arange(classes), blank), length)


@pytest.mark.parametrize(("frames", "length", "blank"), [(1, 1, 0), (5, 0, 0), (9, 4, 0), (9, 4, 2)])
def test_the_error_signal_equals_finite_differences(frames, length, blank):
    logits, labels = random_case(frames, 3, length, blank)

    def loss(logits):
        return -decoders.log_likelihood(log_softmax(logits, axis=1), labels, blank)

    nudges = 1e-6 * np.eye(logits.size).reshape(-1, *logits.shape)
    slopes = np.reshape([(loss(logits + nudge) - loss(logits - nudge)) / 2e-6 for nudge in nudges], logits.shape)
    np.testing.assert_allclose(decoders.error_signal(log_softmax(logits, axis=1), labels, blank), slopes, atol=1e-7)


@pytest.mark.parametrize(("frames", "classes", "length", "blank"), [(12, 3, 5, 1), (2000, 62, 150, 0)])
def test_the_error_signal_equals_the_gradient_of_torch(frames, classes, length, blank):
    logits, labels = random_case(frames, classes, length, blank)
    tensor = torch.tensor(logits, requires_grad=True)
    loss = torch.nn.functional.ctc_loss(tensor.log_softmax(1), torch.tensor(labels), [frames], [length], blank, "sum")
    loss.backward()
    log_probs = log_softmax(logits, axis=1)
    np.testing.assert_allclose(decoders.error_signal(log_probs, labels, blank), tensor.grad, atol=1e-8)
    assert decoders.forward_backward(log_probs, labels, blank).log_likelihood == pytest.approx(-loss.item())


@given(lattices(), st.randoms(use_true_random=False))
def test_every_frame_accounts_for_the_whole_likelihood(log_probs, random):
    """Equation 14, also where some outputs are 0."""
    labels = spelt(random.choice(np.flatnonzero(np.isfinite(frame)).tolist()) for frame in log_probs)
    passes = decoders.forward_backward(log_probs, labels)
    assert passes.log_likelihood == decoders.log_likelihood(log_probs, labels)
    for alpha, beta, outputs in zip(passes.log_alpha, passes.log_beta, log_probs[:, passes.states], strict=True):
        possible = np.isfinite(outputs)
        assert logsumexp((alpha + beta)[possible] - outputs[possible]) == pytest.approx(passes.log_likelihood)
    signal = decoders.error_signal(log_probs, labels)
    np.testing.assert_allclose(signal.sum(axis=1), 0, atol=1e-9)
    assert not signal[np.isinf(log_probs)].any()


def test_labels_that_cannot_fit_have_no_error_signal():
    log_probs = np.log(np.full((2, 2), 0.5))
    assert decoders.forward_backward(log_probs, [1, 1]).log_likelihood == -np.inf
    with pytest.raises(ValueError, match="No path"):
        decoders.error_signal(log_probs, [1, 1])
