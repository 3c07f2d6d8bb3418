"""The one definition of each built-in metric: its value for every draw, or NaN where a draw has none."""

from collections.abc import Callable, Iterator

import numpy as np

from heldout_scoring.metrics.moments import Moments, by_row, correlation, pooled, row_blocks, squared_errors
from heldout_scoring.metrics.steps import Steps, area
from heldout_scoring.metrics.trial import Trial, Truth
from heldout_scoring.sampling.draws import Draws, Integers, Weights
from heldout_scoring.table import Floats, Mask

CALL_THRESHOLD = 0.5


def aupr(trial: Trial, draws: Draws) -> Floats:
    """Davis and Goadrich's interpolation (2006), integrated exactly."""

    def gain(step: Steps) -> Floats:
        found = step.t1 - step.t0
        slope = found / np.maximum(step.n1 - step.n0, 1)
        # Before the first step t0 and n0 are 0, so its logarithm drops out.
        stretch = np.log(np.maximum(step.n1, 1) / np.maximum(step.n0, 1))
        return slope * (found + (step.t0 - slope * step.n0) * stretch)

    return area(gain, trial, draws)


def aupr_trapezoid(trial: Trial, draws: Draws) -> Floats:
    def gain(step: Steps) -> Floats:
        start = np.where(step.n0 > 0, step.t0 / np.maximum(step.n0, 1), 1.0)
        return (step.t1 - step.t0) * (start + step.t1 / np.maximum(step.n1, 1)) / 2

    return area(gain, trial, draws)


def average_precision(trial: Trial, draws: Draws) -> Floats:
    return area(lambda step: (step.t1 - step.t0) * step.t1 / np.maximum(step.n1, 1), trial, draws)


def auroc(trial: Trial, draws: Draws) -> Floats:
    def gain(step: Steps) -> Floats:
        negatives_above = (step.n0 - step.t0 + step.n1 - step.t1) / 2
        return (step.t1 - step.t0) * (1 - negatives_above / step.negatives)

    return area(gain, trial, draws)


def bac(trial: Trial, draws: Draws) -> Floats:
    calls = (trial.values >= CALL_THRESHOLD).astype(float)
    sums = pooled(draws, trial.truth.observed, trial.truth.filled, calls)
    return (sums.xy / sums.y + 1 - (sums.x - sums.xy) / (sums.n - sums.y)) / 2


def pearson(trial: Trial, draws: Draws) -> Floats:
    return correlation(pooled(draws, trial.truth.observed, trial.truth.centered, trial.centered))


def pcc(trial: Trial, draws: Draws) -> Floats:
    return (1 + pearson(trial, draws)) / 2


def rmse(trial: Trial, draws: Draws) -> Floats:
    truth = trial.truth
    return np.sqrt(squared_errors(draws, truth.observed, truth.filled, trial.values, per_row=False)[1])


def spearman(trial: Trial, draws: Draws) -> Floats:
    values = []
    for gold, guess in draws.stacks(trial.truth.levels, trial.levels):
        y, x = _centered_ranks(gold), _centered_ranks(guess * (gold > 0))
        yy, xx, xy = (np.einsum("dc,dc->d", a, b) for a, b in ((y, y), (x, x), (x, y)))
        zero = np.zeros(len(y))
        values.append(correlation(Moments(zero, zero, yy, zero, xx, xy)))
    return np.concatenate(values)


def _centered_ranks(levels: Integers) -> Floats:
    """Each draw's midranks less their mean, by counting instead of sorting. Level 0 is not scored."""
    draws, width = len(levels), levels.max() + 1
    slots = levels.reshape(draws, -1) + width * np.arange(draws)[:, None]
    counts = np.bincount(slots.ravel(), minlength=draws * width).reshape(draws, width)
    counts[:, 0] = 0
    running = counts.cumsum(axis=1)
    ranks = running - (counts + running[:, -1:]) / 2
    ranks[:, 0] = 0
    return ranks.take(slots)


def row_pearson(trial: Trial, draws: Draws) -> Floats:
    return _mean_over_rows(_row_correlations, trial, draws)


def row_nrmse(trial: Trial, draws: Draws) -> Floats:
    return _mean_over_rows(_row_errors, trial, draws)


# Blocks of (row, draw) values, with the number of observed cells behind each. NaN marks a constant gold.
RowValues = Iterator[tuple[Floats, Floats]]


def _row_correlations(trial: Trial, draws: Draws) -> RowValues:
    truth = trial.truth
    kept = truth.row_sums.setdefault(draws, {})
    for sums in by_row(draws, truth.scorable, truth.row_centered, trial.row_centered, kept):
        yield correlation(sums, constant_gold=np.nan), sums.n


def _row_errors(trial: Trial, draws: Draws) -> RowValues:
    truth = trial.truth
    drawn = draws.counts > 0 if isinstance(draws, Weights) else np.ones((truth.values.shape[1], 1), bool)
    for rows in row_blocks(draws, truth.values.shape):
        observed, gold = truth.scorable[rows], truth.filled[rows]
        n, error = squared_errors(draws, observed, gold, trial.values[rows], per_row=True)
        reach = _highest(gold, observed, drawn) + _highest(-gold, observed, drawn)
        yield np.sqrt(error) / np.where(reach > 0, reach, np.nan), n


def _highest(values: Floats, observed: Mask, drawn: Mask) -> Floats:
    """The largest drawn value of each row. Going down from the top, nearly all draws are settled soon."""
    values = np.where(observed, values, -np.inf)
    if drawn.all():
        return values.max(axis=1, keepdims=True)
    highest = np.full((len(values), drawn.shape[1]), -np.inf)
    unsettled = np.ones(highest.shape, dtype=bool)
    for units in np.argsort(-values, axis=1).T:
        np.copyto(highest, np.take_along_axis(values, units[:, None], axis=1), where=unsettled & drawn[units])
        unsettled &= ~drawn[units]
        if not unsettled.any():
            break
    return highest


def _mean_over_rows(row_values: Callable[[Trial, Draws], RowValues], trial: Trial, draws: Draws) -> Floats:
    truth = trial.truth
    if truth.transposed:
        # Whole rows are drawn, so the rows of several draws can be scored as one tall table.
        means = []
        for gold, guess in draws.stacks(truth.values, trial.values):
            y, x = (stack.swapaxes(1, 2).reshape(-1, stack.shape[1]) for stack in (gold, guess))
            tall = row_values(Trial(Truth(y, truth.min_observed), x), Weights.once(y.shape[1]))
            values = np.concatenate([block for block, _ in tall]).reshape(len(gold), -1)
            means.append(np.nansum(values, axis=1) / np.count_nonzero(~np.isnan(values), axis=1))
        return np.concatenate(means)
    total, rows = np.zeros(len(draws)), np.zeros(len(draws))
    for values, n in row_values(trial, draws):
        left_out = np.isnan(values) | (n < truth.min_observed)
        rows += len(values)
        if left_out.any():
            np.putmask(values, left_out, 0.0)
            rows -= left_out.sum(axis=0)
        total += values.sum(axis=0)
    return total / rows


def from_function(function: Callable[[Floats, Floats], float]) -> Callable[[Trial, Draws], Floats]:
    """Wrap a plain function of the observed gold cells and the prediction for them."""

    def formula(trial: Trial, draws: Draws) -> Floats:
        values = []
        for golds, guesses in draws.stacks(trial.truth.values, trial.values):
            for gold, guess in zip(golds, guesses, strict=True):
                observed = ~np.isnan(gold)
                values.append(function(gold[observed], guess[observed]))
        return np.array(values, dtype=float)

    return formula
