"""The division of a gold standard into a live part and a final part."""

from dataclasses import dataclass
from typing import Literal

import numpy as np

from heldout_scoring.errors import Fault, InvalidInput
from heldout_scoring.gold import Gold

CANDIDATE_SPLITS = 64


@dataclass(frozen=True)
class Split:
    """The ids of the live columns (or rows). All others are final."""

    axis: Literal["column", "row"]
    live: tuple[str, ...]

    def part(self, gold: Gold, name: Literal["live", "final"]) -> Gold:
        live = set(self.live)
        rows, columns = gold.table.rows, gold.table.columns
        ids = [i for i in (columns if self.axis == "column" else rows) if (i in live) == (name == "live")]
        try:
            return gold.select(rows, ids) if self.axis == "column" else gold.select(ids, columns)
        except InvalidInput as error:
            remedy = "Change the split, or run the challenge blind."
            raise InvalidInput(Fault(f"The {name} part cannot be scored. {error}", remedy)) from error


def draw_split(gold: Gold, live_share: float, seed: int) -> Split:
    """Split by column (by row for one column), giving each part about its share of the positives.

    The best of a few random splits, not the best of all: that one could be worked out from the gold's shape,
    and would tell which columns hold the positives.
    """
    table = gold.table
    by_column = len(table.columns) > 1
    ids = table.columns if by_column else table.rows
    if len(ids) < 2 or not 0 < live_share < 1:
        raise InvalidInput(Fault("A split needs a live share between 0 and 1, and more than one gold cell."))
    order = np.argsort(ids)
    weighed = table.values == 1 if gold.kind == "certainty" else ~np.isnan(table.values)
    weights = weighed.sum(axis=0 if by_column else 1)[order]
    size = int(np.clip(round(live_share * len(ids)), 1, len(ids) - 1))

    def imbalance(live: np.ndarray) -> float:
        # Positives that crowd into few columns carry little information, so balance their columns too.
        shares = (
            weights[live].sum() / weights.sum(),
            np.count_nonzero(weights[live]) / np.count_nonzero(weights),
        )
        return float(sum(abs(share - size / len(ids)) for share in shares))

    rng = np.random.default_rng(seed)
    live = min((rng.choice(len(ids), size, replace=False) for _ in range(CANDIDATE_SPLITS)), key=imbalance)
    return Split("column" if by_column else "row", tuple(sorted(ids[i] for i in order[live])))
