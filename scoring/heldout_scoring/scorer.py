"""A gold and its plan, checked and arranged once for all the predictions that follow."""

from dataclasses import replace
from functools import cached_property
from weakref import WeakKeyDictionary

import numpy as np

from heldout_scoring.errors import Fault, InvalidInput
from heldout_scoring.gold import Gold
from heldout_scoring.metrics import Metric, metrics_for
from heldout_scoring.metrics.trial import Trial, Truth
from heldout_scoring.plan import Plan, Unit
from heldout_scoring.sampling.draws import Integers, Weights
from heldout_scoring.table import Floats, Table

MIN_COLUMN_UNITS = 4
MIN_RESAMPLES, MAX_RESAMPLES = 20, 1_000_000
# Squares and sums of anything smaller stay finite.
LARGEST_VALUE = 1e100


class Task:
    """Rows and columns are sorted by id, so that their order in a file changes nothing."""

    def __init__(self, gold: Gold, plan: Plan) -> None:
        _check_settings(plan)
        observed = ~np.isnan(gold.table.values)
        rows = sorted(np.array(gold.table.rows, dtype=object)[observed.any(axis=1)])
        columns = sorted(np.array(gold.table.columns, dtype=object)[observed.any(axis=0)])
        self.kind = gold.kind
        self.table = gold.table.select(rows, columns)
        self.truth = Truth(self.table.values, plan.min_observed)
        self.cells = int(observed.sum())
        self.positives = int(self.truth.filled.sum()) if self.kind == "certainty" else None
        _check_values(self.table, self.truth.filled, "gold standard")

        has_rows = self.kind == "regression" and self.truth.scorable.any()
        self.applicable = {
            name: metric for name, metric in metrics_for(self.kind).items() if has_rows or not metric.per_row
        }
        regression = ["row_pearson" if has_rows else "pearson"]
        default = ["aupr", "pcc", "bac"] if self.kind == "certainty" else regression
        self.metrics = [self._metric(name) for name in dict.fromkeys(plan.metrics or default)]
        self.signs = np.array([1.0 if metric.higher_is_better else -1.0 for metric in self.metrics])
        self.bounded = all(metric.bounded for metric in self.metrics)
        self.unit = self._unit(plan.unit)
        self.units = {"column": len(columns), "row": len(rows), "cell": self.cells}[self.unit]
        self.resamples = plan.resamples or _default_resamples(max(self.cells, 10 * self.units))
        self.plan = replace(
            plan,
            metrics=tuple(metric.name for metric in self.metrics),
            rank_rule="mean_rank" if np.ptp(self.signs) else plan.rank_rule,
            unit=self.unit,
            resamples=self.resamples,
        )
        self.notices = []
        if has_rows and (left_out := len(gold.table.rows) - self.truth.scorable.any(axis=1).sum()):
            self.notices.append(
                f"The per-row metrics leave out {left_out:,} of {len(gold.table.rows):,} gold rows, "
                f"which are constant or have under {plan.min_observed} values."
            )
        if np.nanmin(self.table.values) == np.nanmax(self.table.values):
            self.notices.append("All gold values are equal, so every correlation counts as 0.")
        if np.ptp(self.signs):
            errors = " and ".join(metric.name for metric in self.metrics if not metric.higher_is_better)
            self.notices.append(
                f"The metrics point in different directions, so the total subtracts {errors}, "
                "and entries are ordered by mean rank."
            )

    @property
    def direction(self) -> float:
        """1 if a higher total is better, else -1."""
        return float(self.signs.max())

    def total(self, values: Floats) -> Floats:
        """Add up the ranking metrics, on the first axis. With mixed directions, errors are subtracted."""
        return np.add.reduce(
            [sign * row for sign, row in zip(self.signs * self.direction, values, strict=True)]
        )

    @cached_property
    def bounds(self) -> Floats:
        """The lowest and highest value of each ranking metric, and last of the total."""
        bounds = np.array([metric.bounds for metric in self.metrics], dtype=float)
        return np.vstack([bounds, np.sort(bounds * self.direction * self.signs[:, None]).sum(axis=0)])

    @cached_property
    def by_unit(self) -> Truth:
        if self.unit == "column":
            return self.truth
        return Truth(self.arrange(self.truth.values), self.plan.min_observed, transposed=self.unit == "row")

    def arrange(self, values: Floats) -> Floats:
        """Lay a matrix out with the resampling units as its columns."""
        if self.unit == "cell":
            return values[self.truth.observed][None]
        return values if self.unit == "column" else np.ascontiguousarray(values.T)

    def spread(self, per_unit: Integers) -> Integers:
        """Give each cell of the table the number of its unit."""
        if self.unit != "cell":
            return np.broadcast_to(
                per_unit[:, None] if self.unit == "row" else per_unit, self.truth.values.shape
            )
        cells = np.zeros(self.truth.values.shape, dtype=np.intp)
        cells[self.truth.observed] = per_unit
        return cells

    def align(self, prediction: Table) -> Floats:
        table = prediction.select(self.table.rows, self.table.columns)
        values = np.asarray(table.values, dtype=float)
        unlisted = np.isnan(values) & ~self.truth.observed
        if self.table.listed is not None:
            unlisted |= ~self.table.listed
        if unlisted.any():
            # An edge list has no diagonal, but a shuffle can move one onto scored cells.
            values = np.where(unlisted, np.median(values[self.truth.observed]), values)
        _check_values(table, values, "prediction")
        return values

    def point(self, values: Floats) -> Floats:
        """The ranking metrics of an aligned prediction."""
        return np.array(list(self._evaluate(values, self.metrics).values()))

    def scores(self, values: Floats) -> dict[str, float]:
        scores = self._evaluate(values, list(self.applicable.values()))
        return scores | {"total": float(self.total(np.array([scores[name] for name in self.plan.metrics])))}

    def _evaluate(self, values: Floats, metrics: list[Metric]) -> dict[str, float]:
        trial, once = Trial(self.truth, values), Weights.once(values.shape[1])
        scores = {}
        for metric in metrics:
            value = metric.evaluate(trial, once)[0]
            if np.isnan(value):
                value = metric.bounds[0 if metric.higher_is_better else 1]
            if np.isfinite(value):
                scores[metric.name] = float(value)
            elif metric in self.metrics:
                raise InvalidInput(Fault(f"The metric {metric.name} is undefined for this prediction."))
        return scores

    def _metric(self, name: str) -> Metric:
        if name in self.applicable:
            return self.applicable[name]
        cause = f"A {self.kind} task has no metric {name}."
        if name in metrics_for(self.kind):
            cause = f"{name} needs a gold row with {self.truth.min_observed} or more values, not all equal."
        raise InvalidInput(Fault(cause, f"Choose from {', '.join(self.applicable)}."))

    def _unit(self, named: Unit | None) -> Unit:
        """A named unit gives way to the default in a part that has only one of it."""
        rows, columns = self.table.values.shape
        if self.cells < 2:
            raise InvalidInput(Fault("The gold standard has a single value.", "Scoring needs at least two."))
        if named == "cell" and any(metric.per_row for metric in self.metrics):
            raise InvalidInput(Fault("A per-row metric cannot be resampled by cell.", "Use columns or rows."))
        if named and {"row": rows, "column": columns, "cell": self.cells}[named] > 1:
            return named
        return "column" if columns >= MIN_COLUMN_UNITS or rows == 1 else "row"


_tasks: WeakKeyDictionary[Gold, dict[Plan, Task]] = WeakKeyDictionary()


def task_for(gold: Gold, plan: Plan) -> Task:
    """The task is kept for as long as its gold is in use."""
    plan = replace(plan, metrics=tuple(plan.metrics))
    known = _tasks.get(gold, {})
    if plan not in known:
        task = Task(gold, plan)
        known = _tasks[gold] = {plan: task, task.plan: task}
    return known[plan]


def _default_resamples(size: int) -> int:
    return 10_000 if size <= 20_000 else 2_000 if size <= 200_000 else 1_000


def _check_settings(plan: Plan) -> None:
    rules = {
        "The rank rule must be sum or mean_rank.": plan.rank_rule in ("sum", "mean_rank"),
        "The resampling unit must be column, row or cell.": plan.unit in (None, "column", "row", "cell"),
        f"The number of resamples must be from {MIN_RESAMPLES} to {MAX_RESAMPLES:,}.": plan.resamples is None
        or MIN_RESAMPLES <= plan.resamples <= MAX_RESAMPLES,
        "The seed must not be negative.": plan.seed >= 0,
        "Alpha must be from 0.001 to 0.5.": 0.001 <= plan.alpha <= 0.5,
        "A row needs at least 2 observed values to be scored.": plan.min_observed >= 2,
    }
    if broken := [rule for rule, holds in rules.items() if not holds]:
        raise InvalidInput(*broken)


def _check_values(table: Table, values: Floats, name: str) -> None:
    if not -LARGEST_VALUE <= values.min() <= values.max() <= LARGEST_VALUE:
        row, column = np.argwhere(~(np.abs(values) <= LARGEST_VALUE))[0]
        cause = f"The {name} holds {values[row, column]:g}."
        remedy = f"Give a number between -{LARGEST_VALUE:g} and {LARGEST_VALUE:g}."
        raise InvalidInput(Fault(cause, remedy, row=table.rows[row], column=table.columns[column]))
