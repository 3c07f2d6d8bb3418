"""The steps of a precision-recall or ROC curve, for every draw at once.

The prediction is sorted once. Only steps that hold a positive add area, so only they are counted.
"""

from collections.abc import Callable, Iterator
from typing import NamedTuple

import numpy as np

from heldout_scoring.metrics.trial import Trial
from heldout_scoring.sampling.draws import BLOCK, Draws, Integers, Shuffles, Weights, blocks
from heldout_scoring.table import Floats

# Up to here, a matrix product over units is quicker than a running sum over cells.
FEW_UNITS = 400


class Steps(NamedTuple):
    """(step, draw) arrays: a step goes from t0 true of n0 called to t1 of n1. It may be empty in a draw."""

    t0: Floats
    t1: Floats
    n0: Floats
    n1: Floats
    positives: Floats
    negatives: Floats


def area(gain: Callable[[Steps], Floats], trial: Trial, draws: Draws) -> Floats:
    """The sum of each step's gain, over the number of positives."""
    truth = trial.truth
    per_unit = np.array([truth.filled.sum(axis=0), truth.observed.sum(axis=0)])
    if isinstance(draws, Weights):
        positives, cells = per_unit @ draws.counts
        counts = _weighted_counts(trial, draws)
    else:
        positives, cells = np.repeat(per_unit.sum(axis=1, keepdims=True), len(draws), axis=1)
        counts = _shuffled_counts(trial, draws)
    total = np.zeros(len(draws))
    for part, (t0, t1, n0, n1) in counts:
        total[part] += gain(Steps(t0, t1, n0, n1, positives[part], cells[part] - positives[part])).sum(axis=0)
    return total / positives


Counts = Iterator[tuple[slice, tuple[Floats, Floats, Floats, Floats]]]


def _weighted_counts(trial: Trial, draws: Weights) -> Counts:
    observed = trial.truth.observed
    units = np.nonzero(observed)[1]
    levels, positive = trial.levels[observed], trial.truth.values[observed] == 1
    holds_positive = np.zeros(levels.max() + 1, dtype=bool)
    holds_positive[levels[positive]] = True
    # Stretch 2s holds the cells between steps s - 1 and s, and stretch 2s + 1 the cells of step s.
    stretches = (2 * np.cumsum(holds_positive) - holds_positive)[levels]
    steps = int(holds_positive.sum())
    if len(draws) == 1:
        weights = draws.counts[units, 0]
        called, true = (
            np.bincount(stretches, w, minlength=2 * steps + 1).cumsum()[:-1, None]
            for w in (weights, weights * positive)
        )
        yield slice(None), (true[::2], true[1::2], called[::2], called[1::2])
        return
    order = np.argsort(stretches)
    count = _by_product if len(draws.counts) <= FEW_UNITS else _by_running_sum
    yield from count(stretches[order], units[order], positive[order], steps, draws.counts)


def _by_product(
    stretches: Integers, units: Integers, positive: np.ndarray, steps: int, weights: Floats
) -> Counts:
    width = len(weights)
    called, true = np.zeros((1, width)), np.zeros((1, width))
    for chunk in blocks(steps, 1, 256):
        size = chunk.stop - chunk.start
        cells = slice(*np.searchsorted(stretches, [2 * chunk.start, 2 * chunk.stop]))
        slots = (stretches[cells] - 2 * chunk.start) * width + units[cells]
        new_called = np.bincount(slots, minlength=2 * size * width).reshape(-1, width)
        new_true = np.bincount(slots[positive[cells]], minlength=2 * size * width).reshape(-1, width)[1::2]
        called = called[-1] + new_called.cumsum(axis=0)
        true = np.concatenate([true[-1:], true[-1] + new_true.cumsum(axis=0)])
        running = np.concatenate([called[::2], called[1::2], true])
        for part in blocks(weights.shape[1], size, BLOCK // 2):
            n0, n1, t = np.split(running @ weights[:, part], [size, 2 * size])
            yield part, (t[:-1], t[1:], n0, n1)


def _by_running_sum(
    stretches: Integers, units: Integers, positive: np.ndarray, steps: int, weights: Floats
) -> Counts:
    def running(cell_units: Integers, ends: Integers, part: slice) -> Floats:
        drawn = np.ascontiguousarray(weights[:, part].T)
        sums = np.zeros((len(drawn), len(cell_units) + 1))
        np.cumsum(drawn.take(cell_units, axis=1), axis=1, out=sums[:, 1:])
        return sums.take(ends, axis=1).T

    called_ends = np.searchsorted(stretches, np.arange(2 * steps), side="right")
    true_ends = np.searchsorted(stretches[positive], 2 * np.arange(steps + 1))
    for part in blocks(weights.shape[1], len(units)):
        called, true = running(units, called_ends, part), running(units[positive], true_ends, part)
        yield part, (true[:-1], true[1:], called[::2], called[1::2])


def _shuffled_counts(trial: Trial, draws: Shuffles) -> Counts:
    """Follow the positives and the empty cells through each shuffle; the other cells are the remainder."""
    truth = trial.truth
    positives = int(truth.filled.sum())
    rows, units = np.concatenate([np.nonzero(truth.filled), np.nonzero(~truth.observed)], axis=1)
    levels = trial.levels.ravel().astype(np.int32)
    called = np.bincount(levels).cumsum().astype(float)
    before = np.concatenate([[0.0], called[:-1]])
    places = np.arange(positives, dtype=float)[:, None]
    start = 0
    for met in draws.partners(units, max(len(units), truth.values.shape[1])):
        met_levels = levels.take(met + rows * truth.values.shape[1])
        hit = np.ascontiguousarray(np.sort(met_levels[:, :positives], axis=1).T, dtype=np.intp)
        n0, n1 = before.take(hit), called.take(hit)
        if len(units) > positives:
            offsets = np.arange(len(met)) * len(called)
            empty = (np.sort(met_levels[:, positives:], axis=1) + offsets[:, None]).ravel()
            earlier = np.arange(len(met)) * (len(units) - positives)
            n0 -= np.searchsorted(empty, (hit + offsets).T, side="left").T - earlier
            n1 -= np.searchsorted(empty, (hit + offsets).T, side="right").T - earlier
        t0, t1 = places, places + 1
        if (tied := hit[1:] == hit[:-1]).any():
            # Tied positives make one step, which the last of them takes; the others take an empty one.
            t0 = np.zeros(hit.shape)
            np.maximum.accumulate(places[1:] * ~tied, axis=0, out=t0[1:])
            t1 = np.concatenate([np.where(tied, t0[:-1], t1[:-1]), np.full((1, len(met)), positives)])
        yield slice(start, start + len(met)), (t0, t1, n0, n1)
        start += len(met)
