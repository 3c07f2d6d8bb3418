"""A prediction, matched to its template by id."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from heldout_scoring.errors import Fault, InvalidInput
from heldout_scoring.reading.content import Content, read_content
from heldout_scoring.reading.faults import FAULTS_PER_KIND, Faults, counted, short, some
from heldout_scoring.reading.header import Expected
from heldout_scoring.reading.ids import (
    UNKNOWN,
    ExpectedIds,
    Positions,
    date_fault,
    is_date,
    missing_id_remedy,
)
from heldout_scoring.reading.limits import DEFAULT_LIMITS, Limits
from heldout_scoring.reading.source import Source
from heldout_scoring.table import Floats, Mask, Table, Template

IDS_SEARCHED_FOR_HINTS = 500


@dataclass(frozen=True, eq=False)
class _Axis:
    """The file's row or column ids, matched to one axis of the template."""

    name: str
    ids: list[str]
    expected: ExpectedIds
    positions: Positions

    @classmethod
    def match(cls, name: str, ids: list[str], expected: ExpectedIds) -> Self:
        return cls(name, ids, expected, expected.positions(ids))

    @property
    def known(self) -> Mask:
        return self.positions != UNKNOWN

    def unknown_ids(self) -> dict[str, int]:
        """Each id that the template lacks, with an index at which it stands."""
        return {self.ids[index]: index for index in np.flatnonzero(~self.known).tolist()}

    def sort(self, values: Floats, dimension: int) -> Floats:
        """The values in the template's order along one dimension."""
        order = np.argsort(self.positions)
        return values if np.all(order[1:] > order[:-1]) else values.take(order, dimension)

    def absent(self) -> Mask:
        return np.bincount(self.positions[self.known], minlength=len(self.expected.names)) == 0


def read_prediction(source: Source, template: Template, *, limits: Limits = DEFAULT_LIMITS) -> Table:
    """Read a prediction in the template's order. Every value is finite: cells that it does not list are 0.

    Raises InvalidInput with every fault, or TooLarge.
    """
    expected = Expected(ExpectedIds(tuple(template.rows)), ExpectedIds(template.columns))
    content = read_content(source, limits, expected)
    down, across, transposed = _match_axes(content, expected)
    _require_some_match(content, down, across)
    is_cell_list = content.layout.is_cell_list
    # A matrix must be whole. Only a list can leave out its zeros.
    sparse = template.unlisted_zero and (is_cell_list or len(content.columns) == len(template.columns) == 1)

    # For each cell of the file, its row and its column in the template.
    cell_rows = down.positions[:, None]
    cell_columns = across.positions[:, None] if is_cell_list else across.positions[None, :]
    if transposed:
        cell_rows, cell_columns = cell_columns, cell_rows
    used = (cell_rows != UNKNOWN) & (cell_columns != UNKNOWN)
    if template.listed is not None:
        used &= template.listed[cell_rows, cell_columns]
    row_axis, column_axis = (across, down) if transposed else (down, across)

    faults = Faults()
    for axis in (down, across):
        if sparse:
            _report_unknown_ids(content, axis, faults)
        else:
            _report_missing_ids(content, axis, faults, _required(template, axis.expected is expected.rows))
        if not is_cell_list:
            content.report_repeats(faults, axis.name, axis.positions)
    if is_cell_list:
        places = np.where(used, cell_rows * len(template.columns) + cell_columns, UNKNOWN)[:, 0]
        content.report_repeats(faults, "cell", places)
        if not sparse:
            _report_missing_cells(template, places[used[:, 0]], row_axis, column_axis, faults)
    content.report_cells(faults, used, complete=True, certainties=template.certainties)
    faults.raise_any()

    given = content.values
    unlisted = _cell_count(template) - int(np.count_nonzero(used))
    notices = _notices((down, across), transposed, unlisted)
    if template.certainties and unlisted and (given[used] == 0).any():
        given = np.where(given == 0, np.finfo(float).tiny, given)
        notices += ("Cells listed with 0 rank just above the unlisted ones, as in DREAM's scoring.",)
    if not (transposed or is_cell_list or unlisted) and used.all():
        values = across.sort(down.sort(given, 0), 1)
    else:
        # Unused cells all land in a spare row and column, which UNKNOWN indexes from the end.
        padded = np.zeros((len(template.rows) + 1, len(template.columns) + 1))
        padded[cell_rows, cell_columns] = given
        values = padded[:-1, :-1].copy()
        if template.listed is not None:
            values[~template.listed] = 0
    return Table(template.rows, template.columns, values, template.listed, notices)


def _match_axes(content: Content, expected: Expected) -> tuple[_Axis, _Axis, bool]:
    """The file's rows and columns as matched, and whether they are the template's columns and rows."""

    def match(down: ExpectedIds, across: ExpectedIds) -> tuple[_Axis, _Axis]:
        columns = _Axis.match("column", content.columns, across)
        if len(across.names) == len(content.columns) == 1 and not content.layout.is_cell_list:
            # With one column on each side, its name cannot matter.
            columns = _Axis("column", content.columns, across, np.zeros(1, np.intp))
        return _Axis.match("row", content.rows, down), columns

    def found(axes: tuple[_Axis, _Axis]) -> int:
        return int(np.prod([np.count_nonzero(~axis.absent()) for axis in axes]))

    direct = match(expected.rows, expected.columns)
    if all(axis.known.all() for axis in direct) and not any(axis.absent().any() for axis in direct):
        return *direct, False
    swapped = match(expected.columns, expected.rows)
    # A network's nodes are on both axes, and an edge is never turned round to make it fit.
    may_swap = not content.layout.is_cell_list or not (direct[0].known & direct[1].known).any()
    if may_swap and (found(swapped), swapped[0].known.sum()) > (found(direct), direct[0].known.sum()):
        return *swapped, True
    return *direct, False


def _require_some_match(content: Content, down: _Axis, across: _Axis) -> None:
    """One message for the wrong file, in place of a fault for each id."""
    for axis in (down, across):
        if not axis.known.any():
            found, wanted = [name or "(blank)" for name in dict.fromkeys(axis.ids)], axis.expected.names
            cause = f"No {axis.name} id is in the template: the file has {some(found)}; "
            cause += f"expected are {some(wanted)}."
            hint = missing_id_remedy(wanted[0], found[:IDS_SEARCHED_FOR_HINTS])
            remedy = hint or "Start from this task's template, and keep its header and its column of ids."
            raise InvalidInput(Fault(cause, remedy, line=content.line_of(axis.name, 0)))


def _required(template: Template, rows: bool) -> Mask:
    if template.listed is None:
        return np.ones(len(template.rows if rows else template.columns), bool)
    return np.asarray(template.listed.any(axis=1 if rows else 0))


def _report_missing_ids(content: Content, axis: _Axis, faults: Faults, required: Mask) -> None:
    missing = [axis.expected.names[position] for position in np.flatnonzero(axis.absent() & required)]
    if not missing:
        return
    unknown = axis.unknown_ids()
    dates = list(filter(is_date, unknown))
    dated = (date_fault(name, axis.name, content.line_of(axis.name, unknown[name])) for name in dates)
    faults.add_kind(f"{axis.name} ids that are dates", len(dates), dated)
    searched = list(unknown)[:IDS_SEARCHED_FOR_HINTS]

    def fault(name: str) -> Fault:
        remedy = missing_id_remedy(name, searched) or "Add it, with the id spelled as in the template."
        row, column = (name, None) if axis.name == "row" else (None, name)
        return Fault(f"This {axis.name} is missing.", remedy, row, column)

    faults.add_kind(f"missing {axis.name}s", len(missing), map(fault, missing))
    if others := [name or "(blank)" for name in unknown if not is_date(name)]:
        cause = (
            f"The file has {counted(len(others), axis.name + ' id')} that the template lacks: {some(others)}."
        )
        faults.add(Fault(cause, "Check the spelling against the missing ones."))


def _report_unknown_ids(content: Content, axis: _Axis, faults: Faults) -> None:
    """Where unlisted cells count as 0, ignoring a mistyped id would silently change the score."""

    def fault(name: str, index: int) -> Fault:
        line = content.line_of(axis.name, index)
        if is_date(name):
            return date_fault(name, axis.name, line)
        cause = f'The template has no {axis.name} "{short(name)}".'
        return Fault(cause, "Correct the id, or delete the line.", line=line)

    unknown = axis.unknown_ids()
    faults.add_kind(f"unknown {axis.name} ids", len(unknown), map(fault, unknown, unknown.values()))


def _report_missing_cells(
    template: Template, given: Positions, rows: _Axis, columns: _Axis, faults: Faults
) -> None:
    # Rows and columns that are missing whole have been reported already.
    missing = np.outer(~rows.absent(), ~columns.absent())
    if template.listed is not None:
        missing &= template.listed
    missing.ravel()[given] = False
    places = np.flatnonzero(missing)
    cause, remedy = (
        "The list has no line for this cell.",
        "Add one: every cell of the template needs a value.",
    )
    cells = (divmod(place, len(template.columns)) for place in places[:FAULTS_PER_KIND].tolist())
    described = (Fault(cause, remedy, template.rows[i], template.columns[j]) for i, j in cells)
    faults.add_kind("missing cells", len(places), described)


def _cell_count(template: Template) -> int:
    return (
        len(template.rows) * len(template.columns) if template.listed is None else int(template.listed.sum())
    )


def _notices(axes: tuple[_Axis, _Axis], transposed: bool, unlisted: int) -> tuple[str, ...]:
    notices = ["The file's rows are the template's columns, so it was transposed."] if transposed else []
    for axis in axes:
        if extra := [name or "(blank)" for name in axis.unknown_ids()]:
            notices.append(
                f"Ignored {counted(len(extra), axis.name)} that the template lacks: {some(extra)}."
            )
    if unlisted:
        notices.append(f"Counted {counted(unlisted, 'unlisted cell')} as 0.")
    return tuple(notices)
