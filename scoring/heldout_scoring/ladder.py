"""The ladder (Blum and Hardt 2015): a team's shown score moves only when an upload beats it by a step."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

from heldout_scoring.gold import Gold
from heldout_scoring.plan import Plan

DEFAULT_UPLOADS = 10
REFERENCE_STEP = 0.05
REFERENCE_CELLS = 208


@dataclass(frozen=True)
class Ladder:
    step: float
    decimals: int
    higher_is_better: bool = True

    def shown(self, total: float) -> float:
        return round(total, self.decimals)

    def held(self, totals: Sequence[float]) -> list[int]:
        """For each upload, in order of receipt, the index of the upload that is held after it."""
        sign = 1 if self.higher_is_better else -1
        held: list[int] = []
        for index, total in enumerate(totals):
            # Measured from the shown score, so that a move says nothing of the digits behind it.
            moves = not held or sign * (total - self.shown(totals[held[-1]])) > self.step
            held.append(index if moves else held[-1])
        return held


def default_step(gold: Gold, plan: Plan) -> float:
    """The step shrinks as the noise of a score does, with the square root of the number of cells."""
    step = REFERENCE_STEP * math.sqrt(REFERENCE_CELLS / max(gold.table.values.size, REFERENCE_CELLS))
    return float(f"{step:.1g}")


def default_decimals(step: float) -> int:
    return max(0, -math.floor(math.log10(step)))
