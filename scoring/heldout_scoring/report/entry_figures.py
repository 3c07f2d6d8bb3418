"""Figures that set a few predictions beside the gold standard. Each gives the gold away."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from heldout_scoring.gold import Gold
from heldout_scoring.plan import Plan
from heldout_scoring.report import curves
from heldout_scoring.report.chart import (
    ACCENT,
    DIVERGING,
    GREY,
    INK,
    MUTED,
    ORANGE,
    PURPLE,
    SEQUENTIAL,
    WIDTH,
    Chart,
    add_axes,
    add_legend,
    add_text,
    key,
    shorten,
    text_width,
)
from heldout_scoring.report.grid_figures import add_scale, paint
from heldout_scoring.report.words import listing, number, plain
from heldout_scoring.rowwise import row_correlations, scorable_rows
from heldout_scoring.table import Floats, Mask, Table

LINES: list[dict[str, Any]] = [
    {"color": ACCENT, "linestyle": "-", "linewidth": 1.5},
    {"color": ORANGE, "linestyle": (0, (4, 1.5))},
    {"color": PURPLE, "linestyle": (0, (1, 1)), "linewidth": 1.4},
    {"color": "#4aa3df", "linestyle": (0, (5, 1.2, 1, 1.2))},
]
SHAPES = "osD^"
GUIDE: dict[str, Any] = {"color": GREY, "linewidth": 0.6, "zorder": 1}
LABELLED = 40
MAP_LINES = 200
DOTS = 3_000


@dataclass(frozen=True)
class Comparison:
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


def _chart(slug: str, title: str, caption: str, alt: str, draw: Callable[[], Figure]) -> Chart:
    return Chart(slug, title, caption, alt, draw, gold_level=True)


def _square(x: str, y: str, keys: Sequence[tuple[str, Artist]], width: float = 3.2) -> tuple[Figure, Axes]:
    """One panel above its legend."""
    figure = Figure(figsize=(width + 0.9, 3.9 + 0.165 * len(keys)))
    axes = add_axes(figure, 0.7, 0.18, width, 3.2)
    axes.set(xlabel=shorten(x, width), ylabel=shorten(y, 3.2))
    axes.locator_params(nbins=6)
    axes.grid()
    if keys:
        add_legend(
            figure, [(shorten(label, width - 0.3), found) for label, found in keys], 0.62, 3.82, columns=1
        )
    return figure, axes


def _unit_square(x: str, y: str, keys: Sequence[tuple[str, Artist]]) -> tuple[Figure, Axes]:
    figure, axes = _square(x, y, keys)
    axes.set(xlim=(-0.025, 1.025), ylim=(-0.025, 1.025))
    return figure, axes


def _line_keys(shown: Comparison) -> list[tuple[str, Artist]]:
    return [(name, key(**style)) for name, style in zip(shown.predictions, LINES, strict=False)]


def threshold_curves(shown: Comparison) -> Iterator[Chart]:
    if shown.gold.kind != "certainty":
        return

    def draw(
        x: str, y: str, curve: Callable[[Floats, Floats], tuple[Floats, Floats]], chance: list[float]
    ) -> Figure:
        figure, axes = _unit_square(x, y, [*_line_keys(shown), ("Chance", key(**GUIDE))])
        axes.plot([0, 1], chance, **GUIDE)
        for cells, style in zip(shown.cells(), LINES, strict=False):
            axes.plot(*curve(shown.truth, cells), **style)
        return figure

    yield _chart(
        "precision-recall",
        "Precision and recall",
        "As the threshold on the certainty falls: the share of the positives that are found (recall), and "
        "the share of the calls that are right (precision). The area under a curve is its AUPR.",
        f"Precision-recall curves of {shown.names}.",
        lambda: draw("Recall", "Precision", curves.precision_recall, [float(shown.truth.mean())] * 2),
    )
    yield _chart(
        "roc",
        "ROC curve",
        "The share of positives that are called, against the share of negatives that are called. The area "
        "under a curve is its AUROC.",
        f"ROC curves of {shown.names}.",
        lambda: draw("False positive rate", "True positive rate", curves.roc, [0, 1]),
    )


def calibration(shown: Comparison) -> Iterator[Chart]:
    if shown.gold.kind != "certainty":
        return

    def draw() -> Figure:
        styles = zip(shown.predictions, LINES, SHAPES, strict=False)
        keys: list[tuple[str, Artist]] = [
            (name, key(**line, marker=shape, ms=4)) for name, line, shape in styles
        ]
        keys.append(("Perfect calibration", key(**GUIDE)))
        figure, axes = _unit_square("Mean certainty", "Share of cells that are positive", keys)
        axes.plot([0, 1], [0, 1], **GUIDE)
        for cells, line, shape in zip(shown.cells(), LINES, SHAPES, strict=False):
            certainty, share, sizes = curves.calibration(shown.truth, cells)
            axes.plot(certainty, share, **line | {"linewidth": 0.7})
            areas = 6 + 90 * np.sqrt(sizes / sizes.sum())
            axes.scatter(
                certainty,
                share,
                areas,
                line["color"],
                marker=shape,
                lw=0.4,
                ec="white",
                zorder=3,
                clip_on=False,
            )
        return figure

    yield _chart(
        "calibration",
        "Calibration",
        "Cells in ten bins of certainty; a larger mark holds more cells. On the diagonal, a certainty is the "
        "chance that a cell is positive. Small marks rest on few cells and scatter widely.",
        f"Calibration curves of {shown.names}.",
        draw,
    )


def row_distribution(shown: Comparison) -> Iterator[Chart]:
    if shown.gold.kind != "regression" or not shown.has_rows:
        return

    def draw() -> Figure:
        correlations = shown.row_correlations()
        styles = zip(shown.predictions, correlations, LINES, strict=False)
        keys = [(f"{shorten(name, 3.6)} (mean {number(r.mean())})", key(**line)) for name, r, line in styles]
        figure, axes = _square("Correlation of a row with the gold", "Rows", keys, width=5)
        edges = np.linspace(-1, 1, 41 if len(correlations[0]) > 200 else 21)
        for index, (found, line) in enumerate(zip(correlations, LINES, strict=False)):
            counts = np.histogram(np.clip(found, -1, 1), edges)[0]
            if index == 0:
                axes.stairs(counts, edges, fill=True, color=ACCENT, alpha=0.15, linewidth=0)
            axes.stairs(counts, edges, **{"linewidth": 1.2} | line)
        axes.axvline(0, **GUIDE)
        axes.set_xlim(-1.02, 1.02)
        axes.locator_params(axis="y", integer=True)
        axes.locator_params(axis="x", nbins=5, steps=[5])
        return figure

    yield _chart(
        "row-correlations",
        "Correlations by row",
        "Pearson's r between prediction and gold, across the observed cells of each row.",
        f"Histograms of per-row correlations of {shown.names}.",
        draw,
    )


def _some(total: int, most: int) -> Any:
    """A fixed sample of positions, in order."""
    return np.sort(np.random.default_rng(0).permutation(total)[:most])


def _dots(axes: Axes, x: Floats, y: Floats, **style: Any) -> None:
    chosen = _some(len(x), DOTS)
    few = len(chosen) < 500
    style = {
        "color": ACCENT,
        "marker": "o",
        "markersize": 3.4 if few else 2.2,
        "alpha": 0.7 if few else 0.35,
    } | style
    axes.plot(x[chosen], y[chosen], linestyle="none", markeredgewidth=0, **style)


def _sample_note(total: int) -> str:
    return f" At most {DOTS:,} points of a kind are drawn, as a fixed sample." * (total > DOTS)


def predicted_against_gold(shown: Comparison) -> Iterator[Chart]:
    if shown.gold.kind != "regression":
        return
    first = next(iter(shown.predictions))

    def draw() -> Figure:
        figure, axes = _square("Gold standard", first, [])
        _dots(axes, shown.truth, shown.cells()[0])
        axes.locator_params(axis="x", nbins=4)
        axes.plot(*[[shown.truth.min(), shown.truth.max()]] * 2, scalex=False, scaley=False, **GUIDE)
        return figure

    yield _chart(
        "scatter",
        "Predicted and true values",
        f"The values of {plain(first)} against the gold. On the line, the two are equal."
        + _sample_note(len(shown.truth)),
        f"A scatter plot of the values of {plain(first)} against the gold.",
        draw,
    )


def head_to_head(shown: Comparison) -> Iterator[Chart]:
    if len(shown.predictions) != 2:
        return
    first, second = shown.predictions
    certainty = shown.gold.kind == "certainty"

    def draw() -> Figure:
        styles: dict[str, dict[str, Any]] = {
            "Negative in the gold": {"color": GREY, "marker": "o"},
            "Positive in the gold": {"color": ACCENT, "marker": "D", "alpha": 0.9},
        }
        keys = [(label, key(linestyle="none", ms=4, mew=0, **style)) for label, style in styles.items()]
        figure, axes = _unit_square(first, second, keys) if certainty else _square(first, second, [])
        if certainty:
            x, y = shown.cells()
            for label, style in enumerate(styles.values()):
                _dots(axes, x[shown.truth == label], y[shown.truth == label], **style)
        else:
            x, y = (
                shown.row_correlations() if shown.has_rows else (abs(c - shown.truth) for c in shown.cells())
            )
            _dots(axes, x, y)
        axes.plot(*[[min(x.min(), y.min()), max(x.max(), y.max())]] * 2, **GUIDE)
        return figure

    if certainty:
        what, total = "The certainty that each of the two entries gives to a cell.", len(shown.truth)
    elif shown.has_rows:
        what, total = (
            "Each row's correlation with the gold, in one entry and in the other.",
            len(shown.scored),
        )
    else:
        what, total = "Each cell's absolute error, in one entry and in the other.", len(shown.truth)
    caption = f"{what} Points far from the line are where they differ.{_sample_note(total)}"
    yield _chart("head-to-head", "Head to head", caption, f"A scatter plot of {shown.names}. {what}", draw)


def heatmaps(shown: Comparison) -> Iterator[Chart]:
    table, certainty = shown.gold.table, shown.gold.kind == "certainty"
    if min(table.values.shape) < 2:
        return
    rows, columns = (_some(size, MAP_LINES) for size in table.values.shape)
    names = list(shown.predictions)[:2]

    def draw() -> Figure:
        cells = np.ix_(rows, columns)
        panels = [table.values[cells], *(shown.values[name][cells] for name in names)]
        panels = [np.where(shown.scored[cells], panel, np.nan) for panel in panels]
        colors: dict[str, Any] = {"cmap": SEQUENTIAL, "vmin": 0, "vmax": 1}
        if not certainty:
            panels = [_standard_scores(panel) for panel in panels]
            colors = {"cmap": DIVERGING, "vmin": -3, "vmax": 3}
        colors["cmap"] = colors["cmap"].with_extremes(bad="#b9bfc2")

        row_ids = [shorten(table.rows[row], 1.1, 6.5) for row in rows] if len(rows) <= LABELLED else []
        left = 0.14 + max((text_width(name, 6.5) for name in row_ids if name), default=0.16)
        width = (WIDTH - left - 0.1 - 0.14 * len(names)) / len(panels)
        cell = width / len(columns)
        height = len(rows) * float(np.clip(cell, 0.115, 0.25)) if row_ids else 3.6
        column_ids = [shorten(table.columns[column], 0.9, 6) for column in columns] if cell > 0.08 else []
        below = 0.1 + max((text_width(name, 6) for name in column_ids if name), default=0.12)
        figure = Figure(figsize=(WIDTH, 0.28 + height + below + 0.46))
        for index, name in enumerate(row_ids):
            add_text(
                figure, left - 0.05, 0.28 + height * (index + 0.5) / len(rows), name, size=6.5, ha="right"
            )
        if not row_ids:
            add_text(
                figure, 0.18, 0.28 + height / 2, f"{len(rows):,} rows", rotation=90, ha="center", va="center"
            )
        for index, (title, panel) in enumerate(zip(["Gold standard", *names], panels, strict=True)):
            start = left + index * (width + 0.14)
            mesh = paint(add_axes(figure, start, 0.28, width, height), panel, **colors)
            add_text(figure, start, 0.16, shorten(title, width), color=INK)
            style = {"color": MUTED, "ha": "center", "va": "top"}
            for place, name in enumerate(column_ids):
                add_text(
                    figure, start + cell * (place + 0.5), height + 0.32, name, size=6, rotation=90, **style
                )
            if not column_ids:
                add_text(
                    figure, start + width / 2, height + 0.33, f"{len(columns):,} columns", size=7, **style
                )
        label = (
            "Certainty; in the gold, 1 is positive"
            if certainty
            else "Standard deviations from the row's mean"
        )
        add_scale(figure, mesh, left, 0.28 + height + below + 0.12, label)
        return figure

    sampled = len(rows) * len(columns) < table.values.size
    who = listing([plain(name) for name in names])
    yield _chart(
        "heatmap",
        "Cell by cell",
        f"The gold standard beside {who}."
        + " Each row of each panel is standardised." * (not certainty)
        + " Grey cells are not scored." * (not shown.scored.all())
        + f" A fixed sample of {len(rows):,} rows and {len(columns):,} columns is drawn." * sampled,
        f"Heatmaps of the gold standard and of {who}.",
        draw,
    )


def _standard_scores(values: Floats) -> Floats:
    rows = np.ma.masked_invalid(values)
    scores = (rows - rows.mean(axis=1, keepdims=True)) / rows.std(axis=1, keepdims=True)
    return np.where(np.isnan(values), np.nan, scores.filled(0))
