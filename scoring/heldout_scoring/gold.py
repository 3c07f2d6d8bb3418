"""A gold standard as it is scored."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Literal, Self

import numpy as np

from heldout_scoring.errors import Fault, InvalidInput
from heldout_scoring.table import Table, Template

Kind = Literal["certainty", "regression"]


@dataclass(frozen=True, eq=False)
class Gold:
    """A certainty gold holds 0 and 1, a regression gold any number. NaN cells are not scored."""

    kind: Kind
    table: Table

    def __post_init__(self) -> None:
        observed = self.table.values[~np.isnan(self.table.values)]
        if observed.size == 0:
            raise InvalidInput(Fault("The gold standard has no values."))
        if self.kind == "certainty" and observed.min() == observed.max():
            label = "positive" if observed[0] else "negative"
            raise InvalidInput(Fault(f"Every gold cell is {label}.", "Scoring needs both classes."))

    @classmethod
    def from_table(
        cls,
        table: Table,
        kind: Kind = "certainty",
        *,
        threshold: float | None = None,
        ignored_rows: Iterable[str] = (),
    ) -> Self:
        """Drop the ignored rows; with a threshold, a cell is positive if its absolute value is above it."""
        table = table.select(_kept_rows(table.rows, ignored_rows), table.columns)
        if kind == "regression":
            if threshold is not None:
                raise InvalidInput(Fault("A regression task has no threshold.", "Leave it out."))
            return cls(kind, table)
        if threshold is None:
            _require_labels(table)
            return cls(kind, table)
        labels = np.where(np.isnan(table.values), np.nan, np.abs(table.values) > threshold)
        return cls(kind, Table(table.rows, table.columns, labels, table.listed))

    def select(self, rows: Sequence[str], columns: Sequence[str]) -> "Gold":
        return Gold(self.kind, self.table.select(rows, columns))

    def template(self, *, unlisted_zero: bool = False) -> Template:
        table = self.table
        return Template(table.rows, table.columns, self.kind == "certainty", table.listed, unlisted_zero)


def _kept_rows(rows: Sequence[str], ignored_rows: Iterable[str]) -> list[str]:
    ignored: set[str] = set()
    for name in map(str.strip, ignored_rows):
        matches = [name] if name in rows else [row for row in rows if row.casefold() == name.casefold()]
        if not matches:
            raise InvalidInput(
                Fault(f"The gold standard has no row {name} to ignore.", "Check its spelling.")
            )
        ignored.update(matches)
    return [row for row in rows if row not in ignored]


def _require_labels(table: Table) -> None:
    others = np.argwhere(~np.isin(table.values, (0, 1)) & ~np.isnan(table.values))
    if len(others):
        row, column = others[0]
        raise InvalidInput(
            Fault(
                f"The gold standard holds {table.values[row, column]:g}, which is neither 0 nor 1.",
                "Give a threshold above which a cell is positive, or choose the regression kind.",
                row=table.rows[row],
                column=table.columns[column],
            )
        )
