"""Adjusting for many tests at once, where tests that move together count as fewer."""

from functools import cache

import numpy as np
from scipy.special import ndtri

from heldout_scoring.sampling.draws import Integers
from heldout_scoring.table import Floats

# The draws from which correlations between tests are estimated.
CORRELATION_DRAWS = 1_000
# A count of effective tests uses fewer samples on a large board, whose every entry needs two such counts.
SAMPLE_BUDGET, MIN_SAMPLES, MAX_SAMPLES = 8_000_000, 12, 512
# A statistic this close to the critical value counts in part, so that a last digit cannot change a result.
SOFT_EDGE = 0.01
# Of Holm's steps, this many are measured, with at least this many samples each. The rest are interpolated.
MEASURED_STEPS, STEP_SAMPLES = 64, 8


def holm(p: Floats) -> Floats:
    """Holm's step-down adjustment (1979). The family lies along the first axis."""
    order = np.argsort(p, axis=0)
    remaining = np.arange(len(p), 0, -1).reshape(-1, *[1] * (p.ndim - 1))
    rising = np.maximum.accumulate(np.take_along_axis(p, order, axis=0) * remaining, axis=0)
    adjusted = np.empty_like(p)
    np.put_along_axis(adjusted, order, np.minimum(rising, 1), axis=0)
    return adjusted


def joint_holm(p: Floats, draws: Floats, alpha: float) -> Floats:
    """Holm's adjustment of two-sided tests, with the effective number of remaining tests at each step.

    `draws` holds each test's statistic in the same bootstrap draws, as a (test, draw) array.
    """
    weakest_first = np.argsort(-p, kind="stable")
    remaining = _growing_counts(_standardized(draws[weakest_first]), alpha)
    adjusted = np.empty_like(p)
    adjusted[weakest_first] = np.maximum.accumulate((p[weakest_first] * remaining)[::-1])[::-1]
    return np.minimum(adjusted, 1)


def _growing_counts(unit: Floats, alpha: float) -> Floats:
    """The effective number of the first m two-sided tests, for every m.

    Each test adds the chance that, when it raises a false alarm, no test before it does.
    """
    tests = np.arange(len(unit))
    pivots = (
        tests
        if len(unit) <= MEASURED_STEPS
        else np.unique(np.geomspace(1, len(unit), MEASURED_STEPS).astype(int) - 1)
    )
    each = max(STEP_SAMPLES, MAX_SAMPLES // len(pivots))
    sampled = np.repeat(pivots, each)
    correlations = np.repeat(unit @ unit[pivots].T / unit.shape[1], each, axis=1)
    tail = alpha / 2 / len(unit)
    moved = _alarmed(unit[:, np.arange(len(sampled)) % unit.shape[1]], correlations, sampled, tail)
    before = np.max(np.abs(moved), axis=0, where=tests[:, None] < sampled, initial=0)
    alone = np.clip((-ndtri(tail) - before) / SOFT_EDGE, 0, 1).reshape(-1, each).mean(axis=1)
    return np.cumsum(np.interp(tests, pivots, alone))


def effective_tests(draws: Floats, alpha: float) -> float:
    """How many independent one-sided tests these amount to, from their (test, draw) statistics."""
    unit = _standardized(draws)
    samples = samples_for(*unit.shape)
    pivots = pivots_of(len(unit), samples)
    return count_tests(unit[:, :samples], unit @ unit[pivots].T / unit.shape[1], pivots, alpha)


def samples_for(tests: int, draws: int) -> int:
    return min(draws, max(MIN_SAMPLES, min(MAX_SAMPLES, SAMPLE_BUDGET // tests**2)))


def pivots_of(tests: int, samples: int) -> Integers:
    """For each sample, the test that is made to raise an alarm. All get their share."""
    return (2 * np.arange(samples) + 1) * tests // (2 * samples)


def count_tests(statistics: Floats, correlations: Floats, pivots: Integers, alpha: float) -> float:
    """The chance that any of m one-sided tests raises a false alarm, over the chance that a given one does.

    That is m times the mean of 1/(number of alarms), given that a test taken at random raises one. It is m
    for independent tests and 1 for identical ones. The arguments are those of `_alarmed`.
    """
    tests = len(statistics)
    moved, critical = _alarmed(statistics, correlations, pivots, alpha / tests), -float(ndtri(alpha / tests))
    moved.clip(critical - SOFT_EDGE, critical, out=moved)
    raised = (moved.sum(axis=0) - tests * (critical - SOFT_EDGE)) / SOFT_EDGE
    return max(1.0, tests * float((1 / np.maximum(raised, 1)).sum()) / len(pivots))


def _alarmed(statistics: Floats, correlations: Floats, pivots: Integers, tail: float) -> Floats:
    """Samples of all tests, given that each sample's pivot lies in the upper tail of this probability.

    Few draws do so by themselves. So the pivot is moved there, and the other tests follow as far as they
    correlate with it. `statistics` (mean 0, variance 1) and `correlations` are (test, sample) arrays.
    """
    samples = len(pivots)
    moved = correlations * (-ndtri(tail * _spread_shares(samples)) - statistics[pivots, np.arange(samples)])
    moved += statistics
    return moved


@cache
def _spread_shares(samples: int) -> Floats:
    """Numbers between 0 and 1, of which every run is evenly spread: multiples of the golden ratio."""
    return np.arange(1, samples + 1) * (5**0.5 - 1) / 2 % 1


def _standardized(draws: Floats) -> Floats:
    """A test that no draw changes becomes 0, and so counts as independent of all others."""
    used = np.subtract(draws[:, :CORRELATION_DRAWS], draws[:, :1], dtype=float)
    used -= used.mean(axis=1, keepdims=True)
    deviations = np.sqrt(np.einsum("td,td->t", used, used) / used.shape[1])
    used /= np.where(deviations > 0, deviations, 1)[:, None]
    return used
