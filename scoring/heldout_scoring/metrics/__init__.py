"""The metrics of each task kind, with those that other packages add."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cache
from importlib.metadata import entry_points
from math import inf, isfinite

import numpy as np

from heldout_scoring.gold import Kind
from heldout_scoring.metrics import formulas
from heldout_scoring.metrics.trial import Trial
from heldout_scoring.sampling.draws import Draws
from heldout_scoring.table import Floats

ENTRY_POINT_GROUP = "heldout.metrics"


@dataclass(frozen=True)
class Metric:
    name: str
    label: str
    description: str
    formula: Callable[[Trial, Draws], Floats]
    bounds: tuple[float, float] = (0.0, 1.0)
    higher_is_better: bool = True
    per_row: bool = False
    built_in: bool = True

    @property
    def bounded(self) -> bool:
        return all(map(isfinite, self.bounds))

    def evaluate(self, trial: Trial, draws: Draws) -> Floats:
        """The value in each draw. It is NaN where undefined, as when a draw leaves no row to score."""
        with np.errstate(all="ignore"):
            values = self.formula(trial, draws)
        return np.where(np.isfinite(values), np.clip(values, *self.bounds), np.nan)


_CERTAINTY = (
    Metric("aupr", "AUPR", "Area under the precision-recall curve.", formulas.aupr),
    Metric("pcc", "PCC", "Pearson's r with the 0/1 gold, rescaled so that chance is 0.5.", formulas.pcc),
    Metric("bac", "BAC", "Balanced accuracy; a certainty of 0.5 or more calls a positive.", formulas.bac),
    Metric("auroc", "AUROC", "Area under the ROC curve.", formulas.auroc),
    Metric(
        "aupr_trapezoid",
        "AUPR (trapezoid)",
        "AUPR with straight lines between the points. It flatters a prediction with many ties.",
        formulas.aupr_trapezoid,
    ),
    Metric(
        "average_precision",
        "Average precision",
        "The mean precision at each positive.",
        formulas.average_precision,
    ),
)
_REGRESSION = (
    Metric(
        "row_pearson",
        "Row Pearson",
        "The mean over rows of Pearson's r across the samples.",
        formulas.row_pearson,
        (-1.0, 1.0),
        per_row=True,
    ),
    Metric(
        "row_nrmse",
        "Row NRMSE",
        "The mean over rows of the root mean squared error, divided by the range of the row's gold.",
        formulas.row_nrmse,
        (0.0, inf),
        higher_is_better=False,
        per_row=True,
    ),
    Metric("pearson", "Pearson", "Pearson's r over all cells.", formulas.pearson, (-1.0, 1.0)),
    Metric("spearman", "Spearman", "Rank correlation over all cells.", formulas.spearman, (-1.0, 1.0)),
    Metric(
        "rmse",
        "RMSE",
        "Root mean squared error over all cells.",
        formulas.rmse,
        (0.0, inf),
        higher_is_better=False,
    ),
)


@cache
def metrics_for(kind: Kind) -> dict[str, Metric]:
    """The built-in metrics, then those of the entry point group `heldout.metrics`.

    An entry point names a function of two arrays, the gold and the prediction. The function may carry the
    attributes `kinds`, `higher_is_better`, `bounds` and `label`. It cannot replace a built-in metric.
    """
    metrics = {metric.name: metric for metric in (_CERTAINTY if kind == "certainty" else _REGRESSION)}
    for point in sorted(entry_points(group=ENTRY_POINT_GROUP), key=lambda point: point.name):
        function = point.load()
        if point.name not in {*metrics, "total"} and kind in getattr(function, "kinds", (kind,)):
            metrics[point.name] = Metric(
                point.name,
                getattr(function, "label", point.name),
                (function.__doc__ or "").strip().partition("\n")[0],
                formulas.from_function(function),
                getattr(function, "bounds", (-inf, inf)),
                getattr(function, "higher_is_better", True),
                built_in=False,
            )
    return metrics
