"""The ladder (Blum and Hardt 2015): a team's shown score moves only when an upload beats it by a step."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from weakref import WeakKeyDictionary

import numpy as np

from heldout_scoring.gold import Gold
from heldout_scoring.metrics import Metric, metrics_for
from heldout_scoring.plan import Plan
from heldout_scoring.scores import resolve

DEFAULT_UPLOADS = 10
# The default step, in standard errors of the difference between two entries. It shows about 95% of the
# gains of two standard errors, which are the smallest that a test could call real.
STEP_IN_ERRORS = 0.2
# That standard error is about one of these, divided by the root of the gold's effective size.
# `benchmarks.secrecy` measures it.
CERTAINTY_NOISE = 0.32
CORRELATION_NOISE = 0.7
ROW_NRMSE_NOISE = 0.15
# In units of the gold's spread.
ERROR_NOISE = 0.7
# A smaller gold gets the step of this size, since a wider one would hide most of a score's range.
SMALLEST_SIZE = 15


@dataclass(frozen=True)
class Ladder:
    step: float
    decimals: int
    higher_is_better: bool = True

    def shown(self, total: float) -> float:
        """With no decimals, a step of 10 or more also hides the digits below its own."""
        # Adding zero drops the sign of -0.0, which would tell of the hidden digits.
        return round(total, self.decimals or min(0, _place_of(self.step))) + 0.0

    def held(self, totals: Sequence[float]) -> list[int]:
        """For each upload, in order of receipt, the index of the upload that is held after it."""
        held: list[int] = []
        for index, total in enumerate(totals):
            moves = not held or self._beats(total, self.shown(totals[held[-1]]))
            held.append(index if moves else held[-1])
        return held

    def _beats(self, total: float, shown: float) -> bool:
        """Measured from the shown score, so that a move says nothing of the digits behind it."""
        sign = 1 if self.higher_is_better else -1
        return sign * (total - shown) > self.step and self.shown(total) != shown


def default_step(gold: Gold, plan: Plan) -> float:
    """For the part that teams hear of. It is 1, 2 or 5 times a power of ten, so it tells little of it."""
    known = metrics_for(gold.kind)
    size, spread = _size_and_spread(gold)
    noise = sum(_noise(known[name], gold, spread) for name in plan.metrics or resolve(plan, gold).metrics)
    step = STEP_IN_ERRORS * noise / math.sqrt(max(size, SMALLEST_SIZE))
    round_steps = (float(f"{digit}e{-_place_of(step)}") for digit in (1, 2, 5, 10))
    return min(round_steps, key=lambda near: abs(math.log(near / step)))


def default_decimals(step: float) -> int:
    return max(0, _place_of(step))


def _place_of(step: float) -> int:
    """The decimal place of its first digit: 2 for 0.05, and -1 for 50."""
    return -math.floor(math.log10(step))


def _noise(metric: Metric, gold: Gold, spread: float) -> float:
    if gold.kind == "certainty":
        return CERTAINTY_NOISE
    if metric.bounded:
        return CORRELATION_NOISE * (metric.bounds[1] - metric.bounds[0]) / 2
    return ROW_NRMSE_NOISE if metric.name == "row_nrmse" else ERROR_NOISE * spread


_measured: WeakKeyDictionary[Gold, tuple[int, float]] = WeakKeyDictionary()


def _size_and_spread(gold: Gold) -> tuple[int, float]:
    """Kept for as long as the gold is in use, because pages ask for the step."""
    if gold not in _measured:
        _measured[gold] = _measure(gold)
    return _measured[gold]


def _measure(gold: Gold) -> tuple[int, float]:
    values = gold.table.values
    observed = ~np.isnan(values)
    if gold.kind == "certainty":
        # The rarer class sets the noise: a network of a million pairs may have only a hundred edges.
        return int(min(np.count_nonzero(values == 0), np.count_nonzero(values == 1))), 1.0
    # Entries differ in what they get right within a row. The rows' levels are mostly known to all.
    rows = values[observed.sum(axis=1) > 1]
    varied = rows[np.nanmax(rows, axis=1) > np.nanmin(rows, axis=1)]
    variance = np.nanvar(varied, axis=1, ddof=1).mean() if varied.size else np.nanvar(values)
    return int(observed.sum()), math.sqrt(variance) or 1.0
