"""Intervals and paired tests from bootstrap draws, and Holm's adjustment."""

from dataclasses import dataclass
from math import factorial
from typing import Self

import numpy as np
from scipy.special import stdtr, stdtrit

from heldout_scoring.results import Difference, Verdict
from heldout_scoring.scorer import Task
from heldout_scoring.table import Floats

# Scores closer than this share of their size differ only by rounding.
EQUAL = 1e-12
SINGLE_PRECISION = 1e-6
FEW_UNITS = 4


@dataclass(frozen=True)
class Student:
    """Student's t for a test set, with degrees of freedom from the units that carry information."""

    units: int
    effective_units: float
    alpha: float
    # Stored draws cannot show how a smaller difference varies.
    resolution: float

    @classmethod
    def of(cls, task: Task) -> Self:
        effective = float(task.units)
        if task.kind == "certainty":
            positives = task.by_unit.filled.sum(axis=0)
            effective = float(positives.sum() ** 2 / np.square(positives).sum())
        return cls(task.units, effective, task.plan.alpha, SINGLE_PRECISION if task.bounded else 0.0)

    @property
    def degrees_of_freedom(self) -> float:
        return min(self.units - 1.0, self.effective_units)

    @property
    def error_factor(self) -> float:
        """The standard error over the standard deviation of the draws.

        The root corrects the bootstrap for a mean. Scores are not means: in simulations with errors shared
        within a unit, false alarms passed 6% without the second term, which fades as the units grow.
        """
        return (self.units / (self.units - 1)) ** 0.5 * (1 + 1 / max(self.units - 1, 12))

    def quantile(self, probability: float) -> float:
        return float(stdtrit(self.degrees_of_freedom, probability))

    def margin(self, deviation: Floats) -> Floats:
        return self.quantile(1 - self.alpha / 2) * self.error_factor * deviation

    def p_value(self, difference: Floats, deviation: Floats) -> Floats:
        """Two-sided. Where the draws say nothing of the error, p is at least the sign test's.

        That is so if no draw changes the difference, or if one unit holds nearly all the positives.
        """
        error = self.error_factor * deviation
        p = 2 * stdtr(self.degrees_of_freedom, -np.abs(difference) / np.where(error > 0, error, 1.0))
        sign_test = 0.5 ** (self.effective_units - 1)
        p = np.where(error > 0, np.maximum(p, sign_test if self.effective_units < 2 else 0), sign_test)
        return np.where(np.abs(difference) <= self.resolution, 1.0, p)


def notices(task: Task) -> list[str]:
    """What a reader of the tests should know about the gold and the plan."""
    if Student.of(task).effective_units >= FEW_UNITS:
        return list(task.notices)
    few = f"The gold has only {task.units} {task.unit}s"
    if task.kind == "certainty":
        holders = np.count_nonzero(task.by_unit.filled.any(axis=0))
        few = f"All positives lie in {holders} of {task.units:,} {task.unit}s"
    return [*task.notices, f"{few}, so intervals are rough and tests can separate little."]


def shuffle_notices(task: Task, entries: int) -> list[str]:
    """The original order is one of all the orders, so p cannot fall below its share."""
    orders = factorial(min(task.units, 20))
    if orders * task.plan.alpha >= entries:
        return []
    return [
        f"{task.units} {task.unit}s have only {orders:,} orders: too few to show, on a board of {entries:,}, "
        "that even a perfect entry beats random."
    ]


def subtract(first: Floats, second: Floats) -> Floats:
    difference = first - second
    return np.where(np.abs(difference) <= EQUAL * np.abs(first), 0.0, difference)


def deviation_of(draws: Floats) -> Floats:
    """The standard deviation along the last axis; exactly 0 where all draws are equal."""
    shifted = draws - draws[..., :1]
    shifted -= shifted.mean(axis=-1, keepdims=True)
    return np.sqrt(np.einsum("...d,...d->...", shifted, shifted).astype(float) / (draws.shape[-1] - 1))


def holm(p: Floats) -> Floats:
    """Holm's step-down adjustment (1979). The family lies along the first axis."""
    order = np.argsort(p, axis=0)
    remaining = np.arange(len(p), 0, -1).reshape(-1, *[1] * (p.ndim - 1))
    rising = np.maximum.accumulate(np.take_along_axis(p, order, axis=0) * remaining, axis=0)
    adjusted = np.empty_like(p)
    np.put_along_axis(adjusted, order, np.minimum(rising, 1), axis=0)
    return adjusted


def verdict(gain: float, p_adjusted: float, alpha: float) -> Verdict:
    if p_adjusted > alpha:
        return "not distinguishable"
    return "better" if gain > 0 else "worse"


def paired_tests(
    student: Student, difference: Floats, deviation: Floats, signs: Floats, widths: Floats
) -> list[list[Difference]]:
    """Test an (entry, score) array of differences. Each score's entries are one family.

    `signs` and `widths` give each score's direction and the width of its range.
    """
    p, margin = student.p_value(difference, deviation), student.margin(deviation)
    low, high = (np.clip(edge, -widths, widths) for edge in (difference - margin, difference + margin))
    fields = np.stack([difference, low, high, p, holm(p), difference * signs], axis=-1).tolist()
    return [
        [
            Difference(
                difference=value,
                interval=[lower, upper],
                p=raw,
                p_adjusted=adjusted,
                verdict=verdict(gain, adjusted, student.alpha),
            )
            for value, lower, upper, raw, adjusted, gain in entry
        ]
        for entry in fields
    ]
