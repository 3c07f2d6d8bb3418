"""Ranks by either rule, and how stable they are across the bootstrap draws."""

import numpy as np
from numpy.typing import ArrayLike

from heldout_scoring.inference.significance import EQUAL
from heldout_scoring.rowwise import midranks
from heldout_scoring.sampling.draws import BLOCK, blocks
from heldout_scoring.scorer import Task
from heldout_scoring.table import Floats, Mask

# On a large board, rank stability uses only as many draws as make this many ranks, but at least 1,000.
MAX_RANKS = 2_000_000
OUTLIER_SPANS = 10


def places(values: Floats) -> Floats:
    """Along the last axis, lowest first. Values that differ only by rounding tie, as in 1, 2, 2, 4."""
    order = np.argsort(values, axis=-1)
    rising = np.take_along_axis(values, order, axis=-1)
    starts = np.ones(values.shape, dtype=bool)
    starts[..., 1:] = np.diff(rising, axis=-1) > EQUAL * np.abs(rising[..., 1:])
    firsts = np.maximum.accumulate(starts * np.arange(1.0, values.shape[-1] + 1), axis=-1)
    found = np.empty(values.shape)
    np.put_along_axis(found, order, firsts, axis=-1)
    return found


def standing(task: Task, scores: Floats) -> Floats:
    """What the rank rule orders by, lowest first, from (metric, ..., entry) scores."""
    if task.plan.rank_rule == "sum":
        return -task.direction * task.total(scores)
    ranks = [midranks(places(-sign * row)) for sign, row in zip(task.signs, scores, strict=True)]
    return np.mean(ranks, axis=0)


def ranks(standings: Floats) -> list[int]:
    return places(standings).astype(int).tolist()


def rank_stability(task: Task, draws: list[Floats]) -> tuple[list[list[int]], list[float]]:
    """Each entry's rank interval and its share of first places, from its (metric, draw) array."""
    used = min(task.resamples, max(1_000, MAX_RANKS // len(draws)))
    scores = np.stack([entry[:, :used] for entry in draws], axis=1)
    drawn = np.concatenate(
        [
            places(standing(task, scores[..., part].transpose(0, 2, 1).astype(float, order="C"))).astype(
                np.int32
            )
            for part in blocks(used, len(draws), BLOCK)
        ]
    )
    first = drawn == 1
    shares = (first / first.sum(axis=1, keepdims=True)).mean(axis=0)
    tail = int(task.plan.alpha / 2 * used)
    return np.sort(drawn.T)[:, [tail, used - 1 - tail]].tolist(), shares.tolist()


def outliers(values: ArrayLike, widths: ArrayLike, worse: int) -> Mask:
    """Scores so bad that they would squeeze all others into a dot.

    `worse` is the direction of bad scores, or 0 to find none. `widths` are those of the intervals.
    """
    badness = worse * np.array(values)
    usual = np.quantile(badness, 0.5, method="lower")
    span = usual - badness.min() + np.median(np.array(widths)[badness <= usual])
    return (badness > usual + OUTLIER_SPANS * span) & (span > 0)
