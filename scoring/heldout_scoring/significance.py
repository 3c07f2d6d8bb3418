"""Intervals and paired tests from bootstrap draws, and Holm's adjustment."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy.special import stdtr, stdtrit

from heldout_scoring.results import Difference, Verdict
from heldout_scoring.table import Floats
from heldout_scoring.task import Task

# Scores closer than this share of their size differ only by rounding.
EQUAL = 1e-12
FEW_DEGREES_OF_FREEDOM = 3


@dataclass(frozen=True)
class Student:
    """Student's t for a test set, with degrees of freedom from the units that carry information."""

    units: int
    degrees_of_freedom: float
    alpha: float

    @classmethod
    def of(cls, task: Task) -> Self:
        effective = float(task.units)
        if task.kind == "certainty":
            positives = task.by_unit.filled.sum(axis=0)
            effective = float(positives.sum() ** 2 / np.square(positives).sum())
        return cls(task.units, max(1.0, effective - 1), task.plan.alpha)

    def quantile(self, probability: float) -> float:
        return float(stdtrit(self.degrees_of_freedom, probability))

    def standard_error(self, deviation: Floats) -> Floats:
        """From the standard deviation of the draws, which the bootstrap understates by this factor."""
        return deviation * np.sqrt(self.units / (self.units - 1))

    def margin(self, deviation: Floats) -> Floats:
        return self.quantile(1 - self.alpha / 2) * self.standard_error(deviation)

    def p_value(self, difference: Floats, deviation: Floats) -> Floats:
        """Two-sided. A difference that no draw changes gets the sign test's p: all units agree."""
        error = self.standard_error(deviation)
        p = 2 * stdtr(self.degrees_of_freedom, -np.abs(difference) / np.where(error > 0, error, 1.0))
        return np.where(difference == 0, 1.0, np.where(error > 0, p, 0.5**self.degrees_of_freedom))


def notices(task: Task) -> list[str]:
    """What a reader of the tests should know about the gold and the plan."""
    if Student.of(task).degrees_of_freedom >= FEW_DEGREES_OF_FREEDOM:
        return list(task.notices)
    few = f"The gold has only {task.units} {task.unit}s"
    if task.kind == "certainty":
        holders = np.count_nonzero(task.by_unit.filled.any(axis=0))
        few = f"All positives lie in {holders} of {task.units:,} {task.unit}s"
    return [*task.notices, f"{few}, so intervals are rough and tests can separate little."]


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
