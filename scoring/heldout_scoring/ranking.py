"""Ranks by either rule, and how stable they are across the bootstrap draws."""

import numpy as np

from heldout_scoring.draws import BLOCK, blocks
from heldout_scoring.rowwise import midranks, tied_places
from heldout_scoring.significance import EQUAL
from heldout_scoring.table import Floats
from heldout_scoring.task import Task

# On a large board, rank stability uses only as many draws as make this many ranks, but at least 1,000.
MAX_RANKS = 2_000_000


def merge_equal(values: Floats) -> Floats:
    """Along the last axis, make values that differ only by rounding exactly equal, so that they tie."""
    order = np.argsort(values, axis=-1)
    rising = np.take_along_axis(values, order, axis=-1)
    close = np.diff(rising, axis=-1) <= EQUAL * np.abs(rising[..., 1:])
    rising[..., 1:][close] = -np.inf
    merged = np.empty_like(values)
    np.put_along_axis(merged, order, np.maximum.accumulate(rising, axis=-1), axis=-1)
    return merged


def standing(task: Task, scores: Floats) -> Floats:
    """What the rank rule orders by, lowest first, from (metric, ..., entry) scores."""
    if task.plan.rank_rule == "sum":
        return merge_equal(-task.direction * task.total(scores))
    ranks = [midranks(merge_equal(-sign * row)) for sign, row in zip(task.signs, scores, strict=True)]
    return np.mean(ranks, axis=0)


def ranks(standings: Floats) -> list[int]:
    """Equal values share the better rank, as in 1, 2, 2, 4."""
    return tied_places(standings)[0].astype(int).tolist()


def rank_stability(task: Task, draws: list[Floats]) -> tuple[list[list[int]], list[float]]:
    """Each entry's rank interval and its share of first places, from its (metric, draw) array."""
    used = min(task.resamples, max(1_000, MAX_RANKS // len(draws)))
    scores = np.stack([entry[:, :used] for entry in draws], axis=-1)
    places = np.concatenate(
        [
            tied_places(standing(task, scores[:, part].astype(float)))[0]
            for part in blocks(used, len(draws), BLOCK)
        ]
    )
    first = places == 1
    shares = (first / first.sum(axis=1, keepdims=True)).mean(axis=0)
    tail = int(task.plan.alpha / 2 * used)
    return np.sort(places.T)[:, [tail, used - 1 - tail]].astype(int).tolist(), shares.tolist()
