"""A table whose ids are not known beforehand: a gold standard, or training data."""

import re
from collections.abc import Iterator, Sequence

import numpy as np

from heldout_scoring.errors import Fault
from heldout_scoring.reading.content import Content, read_content
from heldout_scoring.reading.faults import Faults, short, some
from heldout_scoring.reading.ids import UNKNOWN, Positions, is_date
from heldout_scoring.reading.limits import DEFAULT_LIMITS, Limits
from heldout_scoring.reading.source import Source
from heldout_scoring.table import Table

SUMMARIES = ("total", "totals", "grand total", "sum", "mean", "average")

_ENDS_IN_NUMBER = re.compile(r"(.*) -?\d+")


def read_table(source: Source, *, limits: Limits = DEFAULT_LIMITS, repeated_columns: bool = False) -> Table:
    """Read a matrix or a list. Empty cells become NaN.

    With `repeated_columns`, a matrix may give one name to several columns, as replicates do.
    Raises InvalidInput with every fault, or TooLarge.
    """
    content = read_content(source, limits)
    faults = Faults()
    rows, row_keys = _distinct_ids(content, faults, "row", content.rows)
    columns, column_keys = _distinct_ids(content, faults, "column", content.columns)
    if content.layout.is_cell_list:
        subject = f"The list, with its {len(rows):,} rows and {len(columns):,} columns,"
        limits.check_cells(len(rows) * len(columns), subject)
        named = (row_keys != UNKNOWN) & (column_keys != UNKNOWN)
        content.report_repeats(
            faults, "cell", np.where(named, row_keys * len(columns) + column_keys, UNKNOWN)
        )
    else:
        content.report_repeats(faults, "row", row_keys)
        if not repeated_columns:
            content.report_repeats(faults, "column", column_keys)
    content.report_cells(faults, np.ones(content.values.shape, bool), complete=False, certainties=False)
    _report_split_decimals(content, faults)
    if not content.layout.is_cell_list and len(columns) == 2 and len(rows) < np.sum(row_keys != UNKNOWN):
        faults.add(Fault("This may be a list of cells.", "If so, write row, column, value as its header."))
    faults.raise_any()

    notices = (*content.layout.notices, *_id_notices(rows), *_id_notices(columns))
    if not content.layout.is_cell_list:
        return Table(rows, tuple(content.columns), content.values, notices=notices)
    values = np.full((len(rows), len(columns)), np.nan)
    values[row_keys, column_keys] = content.values[:, 0]
    listed = np.zeros(values.shape, bool)
    listed[row_keys, column_keys] = True
    return Table(rows, columns, values, None if listed.all() else listed, notices)


def _distinct_ids(
    content: Content, faults: Faults, axis: str, names: Sequence[str]
) -> tuple[tuple[str, ...], Positions]:
    """The ids in order of first appearance, and each name's place among them. Reports unfit ones."""
    distinct = tuple(filter(None, dict.fromkeys(names)))
    places = {name: place for place, name in enumerate(distinct)}
    keys = np.array([places.get(name, UNKNOWN) for name in names], dtype=np.intp)
    blanks = np.flatnonzero(keys == UNKNOWN)
    cause, remedy = f"A {axis} has no id.", "Give it one, or delete it."
    unnamed = (Fault(cause, remedy, line=content.line_of(axis, index)) for index in map(int, blanks))
    faults.add_kind(f"{axis}s without an id", len(blanks), unnamed)
    return distinct, keys


def _id_notices(ids: Sequence[str]) -> Iterator[str]:
    """Doubtful ids are kept: published data has them, and only its owner can tell."""
    dates = list(filter(is_date, ids))
    # Where every id is a date, as in a time series, they are meant to be.
    if 0 < len(dates) < len(ids):
        yield f"Some ids look like gene names that a spreadsheet turned into dates: {some(dates)}."
    if ids[-1].lower() in SUMMARIES:
        yield f"{ids[-1]} was read as an id. If it only sums up the others, delete it."


def _report_split_decimals(content: Content, faults: Faults) -> None:
    """`AKT1 0,5` is the id AKT1 with a decimal comma, or the id `AKT1 0` with the value 5."""
    if content.layout.body.separator != "," or content.values.shape[1] > 1:
        return
    names = content.columns if content.layout.is_cell_list else content.rows
    stems = {match[1] for name in names if (match := _ENDS_IN_NUMBER.fullmatch(name))}
    if 2 * len(stems) > len(names) > 1 and all((text or "0").isdecimal() for text in content.texts):
        cause = (
            f"{short(names[0])},{short(content.texts[0] or '')} may be split at its space or at its comma."
        )
        faults.add(Fault(cause, "Separate the fields with tabs.", line=content.line_of("row", 0)))
