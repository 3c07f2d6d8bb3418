"""The scoring plan: every choice, besides the gold, that a result depends on."""

from dataclasses import dataclass
from typing import Literal

RankRule = Literal["sum", "mean_rank"]
Unit = Literal["column", "row", "cell"]


@dataclass(frozen=True)
class Plan:
    """Empty fields take the default for the gold at hand."""

    metrics: tuple[str, ...] = ()
    rank_rule: RankRule = "sum"
    unit: Unit | None = None
    resamples: int | None = None
    seed: int = 0
    alpha: float = 0.05
    min_observed: int = 3
