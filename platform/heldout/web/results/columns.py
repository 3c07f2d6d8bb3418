"""How a board's scores are labelled, written and placed along an axis."""

from dataclasses import dataclass
from statistics import median_low
from typing import Any, cast

from matplotlib.ticker import MaxNLocator

from heldout.disclosure.projection import Row, Standings
from heldout_scoring.inference.ranking import outliers
from heldout_scoring.metrics import metrics_for
from heldout_scoring.report import words
from heldout_scoring.results import Analysis

# The share of the axis left free at each end, so that no mark is cut.
MARGIN = 0.04


@dataclass(frozen=True)
class ScoreColumn:
    name: str
    label: str
    description: str
    higher_is_better: bool
    # The direction in which it can be bad without limit, or 0.
    open_end: int
    # A typical size, which sets the decimals unless a ladder does.
    scale: float
    decimals: int | None = None

    def text(self, value: float) -> str:
        if self.decimals is None or abs(value) >= 1e9:
            return words.number(value, self.scale)
        return f"{value:z.{self.decimals}f}".replace("-", "−")

    def signed(self, value: float) -> str:
        return "+" * (value > 0) + self.text(value)

    def span(self, interval: list[float] | None) -> str:
        return f"{self.text(interval[0])} to {self.text(interval[1])}" if interval else ""


def score_columns(standings: Standings) -> dict[str, ScoreColumn]:
    """`total` first, then the ranking metrics, then the rest. Metrics appear only where they are shown."""
    entries, ladder = standings["entries"], standings["ladder"]
    if standings["detail"] != "full":
        sizes = [abs(entry["scores"]["total"]) for entry in entries]
        scale = median_low(sizes) if standings["method"]["kind"] == "regression" else 1
        decimals = ladder["decimals"] if ladder else None
        higher = standings["higher_is_better"]
        return {"total": ScoreColumn("total", "Total", "", higher, int(not higher), scale, decimals)}
    analysis = cast(Analysis, standings["method"] | {"entries": entries})
    metrics, ranking = metrics_for(analysis["kind"]), analysis["metrics"]
    descriptions = {name: metric.description for name, metric in metrics.items()}
    descriptions["total"] = words.total_formula(analysis) if len(ranking) > 1 else descriptions[ranking[0]]
    others = [name for name in metrics if name in entries[0]["scores"]]
    names = [*words.shown_scores(analysis), *(name for name in others if name not in ranking)]
    return {
        name: ScoreColumn(
            name,
            words.score_label(analysis, name),
            descriptions[name],
            analysis["higher_is_better"][name],
            words.open_end(analysis, name),
            words.score_scale(analysis, name),
        )
        for name in names
    }


def total_interval(row: Row) -> list[float] | None:
    return row.get("interval", {}).get("total")


class Axis:
    """One scale of totals for every row. It ends before scores so bad that they would squeeze the rest."""

    def __init__(self, rows: list[Row], column: ScoreColumn) -> None:
        totals = [row["scores"]["total"] for row in rows]
        spans = [total_interval(row) or [total, total] for row, total in zip(rows, totals, strict=True)]
        cut = outliers(totals, [high - low for low, high in spans], column.open_end)
        ends = [end for span, beyond in zip(spans, cut, strict=True) if not beyond for end in span]
        locator = MaxNLocator(5, steps=[1, 2, 5, 10])
        self.low, self.high = locator.nonsingular(min(ends), max(ends))
        self.ticks = [
            (self.place(tick), f"{tick:z.6g}".replace("-", "−"))
            for tick in locator.tick_values(self.low, self.high)
            if self.low <= tick <= self.high
        ]

    def place(self, value: float) -> str:
        share = MARGIN + (1 - 2 * MARGIN) * (value - self.low) / (self.high - self.low)
        return f"{min(max(share, 0.01), 0.99):.2%}"

    def mark(self, row: Row) -> dict[str, Any]:
        total, interval = row["scores"]["total"], total_interval(row)
        return {
            "at": self.place(total),
            "ends": [self.place(end) for end in interval or ()],
            "beyond": (total > self.high) - (total < self.low),
        }
