"""What the figures that show the gold standard have in common."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from matplotlib.figure import Figure
from numpy.typing import NDArray

from heldout_scoring.display.words import listing, plain
from heldout_scoring.gold import Gold
from heldout_scoring.plan import Plan
from heldout_scoring.report.chart import (
    Chart,
)
from heldout_scoring.rowwise import row_correlations, scorable_rows
from heldout_scoring.table import Floats, Mask, Table


@dataclass(frozen=True)
class GoldAndPredictions:
    """A gold standard, and up to four predictions."""

    gold: Gold
    predictions: Mapping[str, Table]
    plan: Plan

    @cached_property
    def values(self) -> dict[str, Floats]:
        table = self.gold.table
        return {
            name: found.select(table.rows, table.columns).values for name, found in self.predictions.items()
        }

    @cached_property
    def scored(self) -> Mask:
        return ~np.isnan(self.gold.table.values)

    @property
    def truth(self) -> Floats:
        return self.gold.table.values[self.scored]

    @property
    def names(self) -> str:
        return listing([plain(name) for name in self.predictions])

    def cells(self) -> list[Floats]:
        return [values[self.scored] for values in self.values.values()]

    def row_correlations(self) -> list[Floats]:
        truth, least = self.gold.table.values, self.plan.min_observed
        kept = scorable_rows(truth, least)
        return [row_correlations(truth, values, least)[kept] for values in self.values.values()]

    @cached_property
    def has_rows(self) -> bool:
        return bool(scorable_rows(self.gold.table.values, self.plan.min_observed).sum() > 1)


def gold_chart(slug: str, title: str, caption: str, alt: str, draw: Callable[[], Figure]) -> Chart:
    return Chart(slug, title, caption, alt, draw, gold_level=True)


def fixed_sample(total: int, most: int) -> NDArray[np.intp]:
    """A fixed sample of positions, in order."""
    return np.sort(np.random.default_rng(0).permutation(total)[:most])
