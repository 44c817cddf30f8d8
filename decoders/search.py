"""Prefix search decoding (section 3.2 and figure 2).

The paper extends the most probable prefix until one labelling is more probable than every prefix left. This search
drops prefixes by the same test, so it finds the same labelling, but it extends all prefixes of one length, in many
segments, at once: NumPy then runs once for each label of the longest answer, not once for each prefix.
"""

from bisect import bisect_left, bisect_right
from collections.abc import Iterator

import numpy as np
from numpy.typing import ArrayLike, NDArray

from decoders.checks import Indices, Reals, checked_log_probs
from decoders.likelihood import likeliest_path, log_likelihood
from decoders.paths import Decoding, collapse

_FLOOR = -500.0  # stands in for -inf inside cumulative sums
_WIDEST = 150  # prefixes of one length in a segment: more than 6 frames of 4 classes can spell
_LONG, _NEARLY_CERTAIN = 12, 0.99  # a segment of more frames is cut again, where a class is likelier than this
_SHORT = 32  # frames: segments up to this long are padded to one length
_GROUP_FRAMES = 2048  # searched at once, which bounds memory


def prefix_search(
    log_probs: ArrayLike,
    blank: int = 0,
    threshold: float = 0.9999,
    *,
    label_threshold: float = 1.0,
    max_expansions: int = 4000,
) -> Decoding:
    """The most probable labelling of each segment, joined.

    Segments are cut where the blank is more probable than `threshold`, or a label than `label_threshold`; 1 makes no
    cuts. Unless `threshold` is 1, a segment of over 12 frames is cut again where any class passes 0.99. A segment that
    needs more than `max_expansions` prefixes gets the best labelling found among its likeliest prefixes, or best
    path's if that is more probable.
    """
    array = checked_log_probs(log_probs, blank)
    if not (0 < threshold <= 1 and 0 < label_threshold <= 1 and max_expansions >= 1):
        raise ValueError("Thresholds must be above 0 and at most 1, and max_expansions at least 1.")
    if not len(array):
        return Decoding((), (), ())
    path = array.argmax(axis=1)
    peaks = np.minimum(array[np.arange(len(path)), path], 0)
    certain = peaks > np.where(path == blank, np.log(threshold), np.log(label_threshold))
    if threshold < 1 and max(threshold, label_threshold) > _NEARLY_CERTAIN:
        segment_of = certain.cumsum()
        certain |= (np.bincount(segment_of)[segment_of] > _LONG) & (peaks > np.log(_NEARLY_CERTAIN))
    peaks[certain] = 0

    # A cut belongs to the segments on both sides of it, as a frame with one possible class.
    cuts = np.concatenate([[0], certain.nonzero()[0], [len(path) - 1]])
    firsts, ends = cuts[:-1], cuts[1:] + 1
    totals = np.concatenate([[0], peaks.cumsum()])
    path_scores = totals[ends] - totals[firsts]
    doubtful = np.flatnonzero(path_scores <= np.log(0.5))  # a path with over half the probability cannot be beaten

    plain, changed = collapse(path, blank), False
    for group in _groups(doubtful, ends - firsts):
        first, end = firsts[group], ends[group]
        segments = _pad(array, path, certain, first, end, blank)
        found, inexact = _search(segments, end - first, path_scores[group], blank, max_expansions)
        for number, labels in found.items():
            start, stop = int(first[number]), int(end[number])
            segment = segments[number, : stop - start]
            greedy = plain.labels[bisect_right(plain.ends, start) : bisect_left(plain.starts, stop)]
            if labels != greedy and not (
                inexact[number] and log_likelihood(segment, labels, blank) <= log_likelihood(segment, greedy, blank)
            ):
                path[start:stop], changed = likeliest_path(segment, np.array(labels, np.intp), blank), True
    return collapse(path, blank) if changed else plain


def _groups(segments: Indices, lengths: Indices) -> Iterator[Indices]:
    """Segments whose lengths are within a factor of two, so that little of a group is padding."""
    sizes = np.ceil(np.log2(np.maximum(lengths[segments], _SHORT))).astype(np.intp)
    for size in set(sizes.tolist()):
        alike, count = segments[sizes == size], max(1, _GROUP_FRAMES >> size)
        yield from (alike[start : start + count] for start in range(0, len(alike), count))


def _pad(
    log_probs: Reals, path: Indices, certain: NDArray[np.bool_], first: Indices, end: Indices, blank: int
) -> Reals:
    """(segments, frames, classes), with the cuts made certain, and certain blanks as padding."""
    frames = first[:, None] + np.arange((end - first).max())
    inside = frames < end[:, None]
    frames = np.minimum(frames, len(path) - 1)
    segments = np.maximum(log_probs[frames], _FLOOR)
    fixed = np.nonzero(certain[frames] | ~inside)
    segments[fixed] = _FLOOR
    segments[(*fixed, np.where(inside, path[frames], blank)[fixed])] = 0
    return segments


def _search(
    segments: Reals, lengths: Indices, best: Reals, blank: int, max_expansions: int
) -> tuple[dict[int, tuple[int, ...]], NDArray[np.bool_]]:
    """The labellings that score above `best`, by segment, and which segments ran out of expansions.

    Arrays of (prefixes, frames + 1) hold the log probability that the first t frames spell the prefix.
    """
    count, frames, _ = segments.shape
    probs = np.exp(segments)
    probs[:, :, blank] = 0
    stays = np.zeros((count, segments.shape[2], frames + 1))  # ln p of one class throughout the first t frames
    np.cumsum(segments.transpose(0, 2, 1), axis=2, out=stays[:, :, 1:])
    widths = np.minimum(np.maximum(max_expansions // lengths, 1), _WIDEST)
    narrowest = widths.min()
    best, found, inexact = best.copy(), {}, np.zeros(count, bool)

    prefixes: list[tuple[int, ...]] = [()] * count
    segment, last_label = np.arange(count), np.full(count, blank)
    ends_in_blank = ends_anyhow = stays[:, blank]
    for _ in range(min(frames, max_expansions) + 1):
        for number in (ends_anyhow[:, -1] > best[segment]).nonzero()[0].tolist():
            if ends_anyhow[number, -1] > best[segment[number]]:
                best[segment[number]] = ends_anyhow[number, -1]
                found[int(segment[number])] = prefixes[number]

        # The probability of all labellings that start with a prefix and one more label, (prefixes, classes), over
        # exp(scale). A label can repeat only after a blank.
        scale, own, every = ends_anyhow.max(axis=1, keepdims=True), probs[segment], np.arange(len(segment))
        extended = (np.exp(ends_anyhow[:, None, :-1] - scale[:, None]) @ own)[:, 0]
        extended[every, last_label] = (np.exp(ends_in_blank[:, :-1] - scale) * own[every, :, last_label]).sum(axis=1)
        parent, label = (extended > np.exp(np.minimum(best[segment, None] - scale, -_FLOOR))).nonzero()
        if not len(parent):
            return found, inexact
        if len(parent) > narrowest:
            kept = _likeliest(segment[parent], np.log(extended[parent, label]) + scale[parent, 0], widths)
            inexact[segment[parent[~kept]]] = True
            parent, label = parent[kept], label[kept]

        before = np.where((label == last_label[parent])[:, None], ends_in_blank[parent], ends_anyhow[parent])
        segment, last_label = segment[parent], label
        prefixes = [(*prefixes[number], new) for number, new in zip(parent.tolist(), label.tolist(), strict=True)]
        ends_in_label = _then_stay(before, stays[segment, label])
        ends_in_blank = _then_stay(ends_in_label, stays[segment, blank])
        ends_anyhow = np.logaddexp(ends_in_label, ends_in_blank)
    inexact[segment] = True
    return found, inexact


def _then_stay(before: Reals, stays: Reals) -> Reals:
    """Follows `before` with one class for a frame or more: the sum over when it begins, with no loop over frames."""
    after = np.empty_like(before)
    after[:, 0] = -np.inf
    np.logaddexp.accumulate(before[:, :-1] - stays[:, :-1], axis=1, out=after[:, 1:])
    after += stays
    return after


def _likeliest(segment: Indices, scores: Reals, widths: Indices) -> NDArray[np.bool_]:
    """Marks the `widths[s]` best scores of each segment s; `segment` is in order."""
    rank = np.empty(len(segment), np.intp)
    rank[np.lexsort((-scores, segment))] = np.arange(len(segment)) - np.searchsorted(segment, segment)
    return rank < widths[segment]
