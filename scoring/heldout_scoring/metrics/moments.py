"""Sums over the observed cells of every draw at once, as matrix products.

The gold `y` is 0 where it is not observed. The prediction `x` is finite everywhere.
"""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from heldout_scoring.sampling.draws import BLOCK, Draws, Shuffles, Weights, blocks
from heldout_scoring.table import Floats, Mask

# A sum of squared deviations below this share of the raw sum of squares is rounding error.
ROUNDING = 1e-12
# Single precision halves the work on a large gold. A draw from a row with this many values falls on both
# sides of its median, so no digits cancel, and the mean over this many rows is exact to about 1e-7.
MANY_VALUES, MANY_ROWS = 30, 500
# Rows times draws for which the gold's sums are kept: 120 MB.
KEPT_SUMS = 10_000_000

RowSums = dict[int, Floats]


class Moments(NamedTuple):
    """The count, and the sums of y, y * y, x, x * x and x * y. The last axis is the draw, or has length 1."""

    n: Floats
    y: Floats
    yy: Floats
    x: Floats
    xx: Floats
    xy: Floats


def correlation(sums: Moments, *, constant_gold: float = 0.0) -> Floats:
    """Pearson's r. It is 0 for a constant prediction."""
    share = 1 / np.maximum(sums.n, 1)
    mean_y = sums.y * share
    gold_spread = sums.yy - sums.y * mean_y
    spread = sums.xx - sums.x * sums.x * share
    np.putmask(spread, spread <= ROUNDING * sums.xx, np.inf)
    constant = gold_spread <= ROUNDING * sums.yy
    np.putmask(gold_spread, constant, 1.0)
    r = sums.xy - sums.x * mean_y
    spread *= gold_spread
    r /= np.sqrt(spread, out=spread)
    if constant.any():
        np.copyto(r, constant_gold, where=constant)
    return r


def pooled(draws: Draws, observed: Mask, y: Floats, x: Floats) -> Moments:
    """The sums over all cells, for each draw."""
    if isinstance(draws, Weights):
        x = x * observed
        yy, xx, xy = (np.einsum("ru,ru->u", a, b) for a, b in ((y, y), (x, x), (x, y)))
        return Moments(*np.array([observed.sum(0), y.sum(0), yy, x.sum(0), xx, xy]) @ draws.counts)
    side = len(draws.gold_orders)
    sums = np.zeros((3, len(draws)))
    for rows in blocks(len(y), side, 4 * BLOCK):
        by_unit = [np.ascontiguousarray(matrix[rows].T, dtype=float) for matrix in (observed, y, x)]
        for units in blocks(y.shape[1], side * by_unit[0].shape[1], 4 * BLOCK):
            mask, gold = (matrix[draws.gold_orders[:, units]].reshape(side, -1) for matrix in by_unit[:2])
            guess = by_unit[2][draws.prediction_orders[:, units]].reshape(side, -1).T
            sums += [(mask @ guess).ravel(), (mask @ guess**2).ravel(), (gold @ guess).ravel()]
    return Moments(*np.array([[observed.sum()], [y.sum()], [np.vdot(y, y)]]), *sums)


def row_blocks(draws: Draws, shape: tuple[int, ...]) -> Iterator[slice]:
    gathered = shape[1] * (len(draws.gold_orders) if isinstance(draws, Shuffles) else 4)
    return blocks(shape[0], max(2 * len(draws), gathered), 4 * BLOCK)


def by_row(draws: Draws, observed: Mask, y: Floats, x: Floats, kept: RowSums) -> Iterator[Moments]:
    """The sums within each row, as blocks of (row, draw) arrays. Rows are centered on their medians.

    With one draw the rows keep their order. Else they go by their number of values, so that a few sparse
    rows do not keep every block off its shortcuts. `kept` carries the gold's sums from entry to entry.
    """
    counts = np.count_nonzero(observed, axis=1)
    order = np.argsort(counts, kind="stable") if len(draws) > 1 else np.arange(len(y))
    many = len(draws) > 1 and len(y) >= MANY_ROWS
    for block in row_blocks(draws, y.shape):
        rows = order[block]
        terms = np.array([observed[rows], y[rows], x[rows]])
        if single := many and counts[rows].min() >= MANY_VALUES and _moderate(terms):
            terms = terms.astype(np.float32)
        mask, gold, guess = terms
        if isinstance(draws, Shuffles):
            yield _shuffled_rows(draws, mask, gold, guess)
            continue
        weights = draws.single if single else draws.counts
        gold_sums = kept.get(block.start) if single else None
        if gold_sums is None:
            gold_sums = _weighted(weights, mask, gold, gold * gold)
            if single and block.stop * len(draws) <= KEPT_SUMS:
                kept[block.start] = gold_sums
        guess *= mask
        yield Moments(*gold_sums, *_weighted(weights, guess, guess * guess, guess * gold))


def _moderate(values: Floats) -> bool:
    sizes = np.abs(values)
    return bool(sizes.max() < 1e8 and not ((sizes < 1e-8) & (sizes > 0)).any())


def _weighted(weights: NDArray[np.floating], *terms: Floats) -> Floats:
    return (np.concatenate(terms) @ weights).reshape(len(terms), len(terms[0]), -1)


def _shuffled_rows(draws: Shuffles, mask: Floats, y: Floats, x: Floats) -> Moments:
    def total(values: Floats) -> Floats:
        return values.sum(axis=1, keepdims=True)

    guess = x.take(draws.prediction_orders.T, axis=1)
    xy = (y.take(draws.gold_orders, axis=1) @ guess).reshape(len(y), -1)
    if mask.all():
        return Moments(total(mask), total(y), total(y * y), total(x), total(x * x), xy)
    masks = mask.take(draws.gold_orders, axis=1)
    sum_x = (masks @ guess).reshape(len(y), -1)
    sum_xx = (masks @ np.square(guess, out=guess)).reshape(len(y), -1)
    return Moments(total(mask), total(y), total(y * y), sum_x, sum_xx, xy)


def squared_errors(
    draws: Draws, observed: Mask, y: Floats, x: Floats, *, per_row: bool
) -> tuple[Floats, Floats]:
    """The count of cells and their mean squared error: for each draw, or for each row and draw."""
    if isinstance(draws, Weights):
        terms = np.array([observed, np.square((x - y) * observed)])
        n, total = (terms if per_row else terms.sum(axis=1)) @ draws.counts
        return n, total / np.maximum(n, 1)
    axis = 1 if per_row else None
    origin = y.sum(axis, keepdims=True) / np.maximum(observed.sum(axis, keepdims=True), 1)
    y, x = (y - origin) * observed, x - origin
    sums = _shuffled_rows(draws, observed.astype(float), y, x) if per_row else pooled(draws, observed, y, x)
    return sums.n, np.maximum(sums.xx - 2 * sums.xy + sums.yy, 0) / np.maximum(sums.n, 1)
