"""One entry's bootstrap draws and its test against random. They depend on no other entry."""

import io
import json
from collections.abc import Iterator
from dataclasses import dataclass
from functools import lru_cache
from math import ceil, sqrt
from typing import Self

import numpy as np

from heldout_scoring.gold import Gold
from heldout_scoring.metrics.trial import Trial
from heldout_scoring.plan import Plan
from heldout_scoring.sampling.draws import Shuffles, Weights, blocks
from heldout_scoring.scorer import Task, task_for
from heldout_scoring.table import Floats, Table

# Independent streams of the plan's seed.
BOOTSTRAP, SHUFFLES, CROWDS, DESIGN = range(4)

WEIGHTS_AT_ONCE = 1 << 22
NULL_QUANTILES = 400
# On a gold this small, shuffles are cheap: take enough at once for Holm's method on 1,280 entries.
SMALL_GOLD, SMALL_GOLD_SHUFFLES = 2_000, 25_600


@dataclass(frozen=True, eq=False)
class Resampled:
    """All that a board needs of one entry. Arrays have one row for each ranking metric."""

    scores: dict[str, float]
    draws: Floats
    permutations: int
    # How many shuffles scored at least as well as the entry.
    matched: list[int]
    # Evenly spaced quantiles of the shuffles' scores, with a last row for the total.
    null: Floats

    def to_bytes(self) -> bytes:
        header = [self.scores, self.permutations, self.matched, self.draws.dtype.str, self.draws.shape]
        buffer = io.BytesIO()
        buffer.writelines([json.dumps(header).encode(), b"\n", self.draws.tobytes(), self.null.tobytes()])
        return buffer.getvalue()

    @classmethod
    def from_bytes(cls, data: bytes) -> Self:
        header, _, arrays = bytes(data).partition(b"\n")
        scores, permutations, matched, dtype, shape = json.loads(header)
        numbers = np.frombuffer(arrays, dtype)
        draws, null = numbers[: shape[0] * shape[1]], numbers[shape[0] * shape[1] :]
        return cls(scores, draws.reshape(shape), permutations, matched, null.reshape(shape[0] + 1, -1))


def resample(gold: Gold, prediction: Table, plan: Plan) -> Resampled:
    task = task_for(gold, plan)
    return resample_values(task, task.align(prediction), permutations_for(task, entries=1))


def resample_values(task: Task, values: Floats, permutations: int) -> Resampled:
    scores = task.scores(values)
    trial = Trial(task.by_unit, task.arrange(values))
    point = np.array([[scores[name]] for name in task.plan.metrics])
    draws = bootstrap(task, trial)
    matched, null = shuffle_test(task, trial, permutations)
    # Seven digits are plenty for a score between fixed bounds, but not for an error of any size.
    dtype = np.float32 if task.bounded else np.float64
    draws, null = (np.where(np.isnan(array), point, array) for array in (draws, null))
    places = ((np.arange(NULL_QUANTILES) + 0.5) / NULL_QUANTILES * permutations).astype(int)
    quantiles = np.sort(np.vstack([null, task.total(null)]))[:, places]
    return Resampled(scores, draws.astype(dtype), permutations, matched, quantiles.astype(dtype))


def bootstrap(task: Task, trial: Trial) -> Floats:
    """The ranking metrics in each of the plan's draws."""
    parts = [[metric.evaluate(trial, part) for metric in task.metrics] for part in bootstrap_weights(task)]
    return np.concatenate(parts, axis=1)


def bootstrap_weights(task: Task) -> Iterator[Weights]:
    """The same for every entry. A certainty draw that lacks a class is replaced."""
    classes: tuple[bytes, ...] = ()
    if task.kind == "certainty":
        classes = tuple((task.by_unit.values == label).any(axis=0).tobytes() for label in (0, 1))
    for part in blocks(task.resamples, task.units, WEIGHTS_AT_ONCE):
        yield _draw_weights(task.units, part.start, part.stop, task.plan.seed, classes)


@lru_cache(maxsize=4)
def _draw_weights(units: int, start: int, stop: int, seed: int, classes: tuple[bytes, ...]) -> Weights:
    rng = np.random.default_rng([seed, BOOTSTRAP, start])
    holders = np.frombuffer(b"".join(classes), dtype=bool).reshape(-1, units)
    counts = np.empty((stop - start, units))
    wanted = np.arange(stop - start)
    while wanted.size:
        slots = rng.integers(units, size=(wanted.size, units)) + units * np.arange(wanted.size)[:, None]
        drawn = np.bincount(slots.ravel(), minlength=slots.size).reshape(slots.shape).astype(float)
        counts[wanted] = drawn
        wanted = wanted[(drawn @ holders.T == 0).any(axis=1)]
    return Weights(counts.T)


def permutations_for(task: Task, entries: int) -> int:
    """Enough for Holm's method to reject on this board. It grows in steps, so stored tests stay in use."""
    cheap = task.cells <= SMALL_GOLD and all(metric.built_in for metric in task.metrics)
    wanted = max(task.resamples + 1, SMALL_GOLD_SHUFFLES if cheap else 1_000, entries / task.plan.alpha)
    return (16 * ceil(sqrt(wanted) / 16)) ** 2 - 1


def shuffles_for(task: Task, permutations: int) -> Shuffles:
    rng = np.random.default_rng([task.plan.seed, SHUFFLES])
    return Shuffles.draw(task.units, round(sqrt(permutations + 1)), rng)


def shuffle_test(task: Task, trial: Trial, permutations: int) -> tuple[list[int], Floats]:
    """For each ranking metric: how many shuffles do at least as well as the entry, and all their scores."""
    shuffles = shuffles_for(task, permutations)
    values = np.array([metric.evaluate(trial, shuffles) for metric in task.metrics])
    matched = []
    for metric, row in zip(task.metrics, values * task.signs[:, None], strict=True):
        # Equal scores can differ in their last digits, and must still count as equal.
        tolerance = 1e-7 if metric.bounded else 1e-11 * np.abs(np.nan_to_num(row)).max()
        matched.append(permutations - int(np.count_nonzero(row[1:] < row[0] - tolerance)))
    return matched, values[:, 1:]
