"""Fits what turns a network's probabilities into numbers to rely on: confidences, scores, keyword matches."""

from collections.abc import Sequence

import numpy as np
from numpy.random import Generator
from scipy.optimize import minimize
from scipy.special import expit, logit

from decoders.checks import Reals
from models.corpora import Utterance
from models.evaluation import Marked
from models.expected import Expected
from models.features import Floats
from models.folder import Description
from models.forcing import force
from models.pronunciation import evidence
from models.recognizer import Recognizer
from models.scoring import first_pronunciation
from models.spotter import Spotter

Heard = tuple[Utterance, Floats]  # with its log probabilities

_KNOTS = expit(np.linspace(-4, 7, 23))  # posteriors are reported to three places
_SWAP_ONE_IN = 8
_ADDED_SHARE = 0.4  # of those: expected in addition, not instead
_WRONG_TEXT_SHARE = 0.04
_KEYWORD_PHONEMES, _MOST_KEYWORDS = 7, 200
_FALSE_ALARMS_AN_HOUR = 0.4  # for each keyword
_FEWEST_FALSE_ALARMS = 5  # expected at that rate, for the fit to mean anything


def listen(recognizer: Recognizer, utterance: Utterance) -> Heard:
    with utterance.open() as audio:
        return utterance, recognizer.lattice(audio).log_probs


def fit_confidence(marked: Sequence[Marked]) -> tuple[tuple[float, float], ...]:
    """Platt scaling. `marked` comes from an uncalibrated model, whose confidences are its posteriors."""
    posteriors = np.array([confidence for utterance in marked for confidence in utterance.confidences])
    right = np.array([right for utterance in marked for right in utterance.right], float)
    scores = logit(np.clip(posteriors, _KNOTS[0], _KNOTS[-1]))
    slope, bias = _fit_logistic(np.column_stack([scores, np.ones_like(scores)]), right, np.array([1.0, 0.0]), pull=2)
    shares = expit(max(0, slope) * logit(_KNOTS) + bias)
    return tuple(zip(_KNOTS.round(4).tolist(), shares.round(4).tolist(), strict=True))


def fit_scores(plain: Sequence[Heard], judged: Sequence[Heard], model: Description) -> tuple[float, ...]:
    """From speech taken to be right, with wrong phonemes put into its texts, and from listeners' scores."""
    random = np.random.default_rng(0)
    examples = [_swapped(*heard, model, random) for heard in plain]
    for utterance, log_probs in judged:
        inputs = _evidence(log_probs, model.classes(first_pronunciation(utterance.words)), model)
        examples.append((inputs, np.array(utterance.scores)))
    inputs, targets = map(np.concatenate, zip(*examples, strict=True))
    prior = np.array(model.score_weights) if model.score_weights else np.eye(inputs.shape[1])[0] / 2
    return tuple(_fit_logistic(inputs, targets, prior, pull=10).round(4).tolist())


def fit_keyword_tolerance(heard: Sequence[Heard], model: Description) -> float:
    """The tolerance at which the dev speech's long words are falsely found at the chosen rate, by default."""
    words = dict.fromkeys(word for utterance, _ in heard for word in utterance.words)
    long = [word for word in words if _KEYWORD_PHONEMES <= len(word.pronunciations[0]) <= 2 * _KEYWORD_PHONEMES]
    long = long[:: len(long) // _MOST_KEYWORDS + 1]
    hours = sum(len(log_probs) for _, log_probs in heard) * model.step_seconds / 3600
    allowed = round(_FALSE_ALARMS_AN_HOUR * hours * len(long))
    if allowed < _FEWEST_FALSE_ALARMS:
        return model.keyword_tolerance
    keywords = [Expected(" ".join(w.pronunciations[0]), list(map(model.classes, w.pronunciations))) for w in long]
    unit, tolerances = model.model_copy(update={"keyword_tolerance": 1}), []
    for utterance, log_probs in heard:
        said = " ".join(first_pronunciation(utterance.words))
        matches = Spotter(keywords, unit, threshold=2**-5).push(
            log_probs, len(log_probs) * model.step_seconds, last=True
        )
        tolerances += [-np.log2(match.confidence) for match in matches if match.keyword not in said]
    return round(max(0.1, float([*sorted(tolerances), *[5] * (allowed + 1)][allowed])), 3)


def _swapped(utterance: Utterance, log_probs: Floats, model: Description, random: Generator) -> tuple[Reals, Reals]:
    words = [list(map(model.classes, word.pronunciations)) for word in utterance.words]
    labels = force(log_probs, words).labels
    share = 1 if random.random() < _WRONG_TEXT_SHARE else 1 / _SWAP_ONE_IN
    wrong = (random.random(len(labels)) < share) & (len(model.labels) > 1)
    shifts = random.integers(1, max(2, len(model.labels)), len(labels))
    others = (labels - 1 + shifts) % len(model.labels) + 1
    added = np.flatnonzero(wrong & (random.random(len(labels)) < _ADDED_SHARE))[: len(log_probs) - len(labels)]
    wrong[added] = False
    labels = np.insert(np.where(wrong, others, labels), added, others[added])
    return _evidence(log_probs, labels.tolist(), model), np.insert(np.where(wrong, 0.0, 1.0), added, 0)


def _evidence(log_probs: Floats, labels: list[int], model: Description) -> Reals:
    forced = force(log_probs, [[labels]])
    return evidence(forced.margins, forced.labels, len(model.labels) + 1)


def _fit_logistic(inputs: Reals, targets: Reals, prior: Reals, pull: float) -> Reals:
    """Logistic regression on targets from 0 to 1, with the weights pulled toward `prior` where data is scarce."""

    def loss(weights: Reals) -> tuple[float, Reals]:
        scores, away = inputs @ weights, weights - prior
        value = (np.logaddexp(0, scores) - targets * scores).sum() + pull * away @ away / 2
        return float(value), inputs.T @ (expit(scores) - targets) + pull * away

    return np.asarray(minimize(loss, prior, jac=True, method="L-BFGS-B").x)
