"""A file's ids and values in the file's own order, and the faults that lie in them."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from heldout_scoring.errors import Fault
from heldout_scoring.reading.faults import FAULTS_PER_KIND, Faults, counted, short
from heldout_scoring.reading.header import Expected
from heldout_scoring.reading.ids import KEEP_AS_TEXT, UNKNOWN, Positions, clean_id, is_date
from heldout_scoring.reading.layout import Layout, find_layout
from heldout_scoring.reading.limits import Limits
from heldout_scoring.reading.lines import split_lines
from heldout_scoring.reading.numbers import INFINITIES, has_decimal_commas, is_number, parse_numbers
from heldout_scoring.reading.source import Source, read_text
from heldout_scoring.table import LARGEST_VALUE, Floats, Mask


@dataclass(frozen=True, eq=False)
class Content:
    """`rows` has an id for each line. `columns` has one too in a list of cells, else one for each column."""

    layout: Layout
    rows: list[str]
    columns: list[str]
    values: Floats
    texts: list[str | None]
    ragged: dict[int, int]

    def line_of(self, axis: str, index: int) -> int:
        in_header = axis == "column" and not self.layout.is_cell_list
        return self.layout.header_line if in_header else self.layout.body.numbers[index]

    def report_cells(self, faults: Faults, used: Mask, *, complete: bool, certainties: bool) -> None:
        """Report what is wrong with the used cells. `complete` allows no empty one."""
        ragged = [index for index in self.ragged if used[index].any()]
        faults.add_kind("lines of the wrong length", len(ragged), map(self._ragged_fault, ragged))
        values = self.values
        low, high = (0, 1) if certainties else (-LARGEST_VALUE, LARGEST_VALUE)
        if low <= values.min() and values.max() <= high:
            return
        unfit = np.abs(values) > LARGEST_VALUE
        kinds = {"cells that are not usable numbers": unfit}
        if complete:
            kinds["empty cells"] = np.isnan(values)
        if certainties:
            kinds["values outside 0 to 1"] = ((values < 0) | (values > 1)) & ~unfit
        for kind, wrong in kinds.items():
            places = np.flatnonzero(wrong & used)
            faults.add_kind(kind, len(places), map(self._cell_fault, places[:FAULTS_PER_KIND].tolist()))

    def report_repeats(self, faults: Faults, axis: str, keys: Positions) -> None:
        """Report the entries of an axis (row, column or cell) whose key came before. UNKNOWN keys pass."""
        if np.all(keys[1:] > keys[:-1]):
            return
        _, firsts, groups = np.unique(keys, return_index=True, return_inverse=True)
        repeats = np.flatnonzero((firsts[groups] != np.arange(len(keys))) & (keys != UNKNOWN))

        def described() -> Iterator[Fault]:
            for index in map(int, repeats):
                earlier = firsts[groups[index]]
                place = (
                    f"as column {earlier + 1}"
                    if axis == "column"
                    else f"on line {self.line_of(axis, earlier)}"
                )
                dated = is_date(self.columns[index] if axis == "column" else self.rows[index])
                yield Fault(
                    f"This {axis} is a duplicate: it first appears {place}.",
                    f"Its id is a date. {KEEP_AS_TEXT}"
                    if dated
                    else "Keep one of the two, or correct the id.",
                    row=None if axis == "column" else short(self.rows[index]),
                    column=None if axis == "row" else short(self.columns[index]),
                    line=self.line_of(axis, index),
                )

        faults.add_kind(f"duplicate {axis}s", len(repeats), described())

    def _ragged_fault(self, index: int) -> Fault:
        found, width = self.ragged[index], self.values.shape[1]
        length = "short" if found < width else "long"
        cause = f"The row is too {length}: it has {counted(found, 'value')}, not {width:,}."
        remedy = "Give one value for each column, and put quotes around an id that holds the separator."
        return Fault(cause, remedy, row=short(self.rows[index]), line=self.line_of("row", index))

    def _cell_fault(self, place: int) -> Fault:
        index, position = divmod(place, self.values.shape[1])
        text = (self.texts[index] or "").split("\t")[position].strip()
        column = self.columns[index if self.layout.is_cell_list else position]
        cause, remedy = _what_is_wrong(short(text), self.values[index, position])
        return Fault(cause, remedy, short(self.rows[index]), short(column), self.line_of("row", index))


def read_content(source: Source, limits: Limits, expected: Expected | None = None) -> Content:
    cells = len(expected.rows.names) * len(expected.columns.names) if expected else None
    layout = find_layout(split_lines(read_text(source, limits), limits, cells), expected)
    body, width = layout.body, len(layout.columns)
    limits.check_cells(len(body.texts) * width)
    texts: list[str | None] = list(body.texts)
    # With one reference to each line, taking its id off frees it, and the file is never held twice.
    body.texts.clear()
    rows = _take_ids(texts)
    columns = _take_ids(texts) if layout.is_cell_list else [clean_id(name) for name in layout.columns]
    numbers = parse_numbers(texts, width, has_decimal_commas(texts, body.numbers, body.separator))
    return Content(layout, rows, columns, numbers.values, texts, numbers.ragged)


def _take_ids(texts: list[str | None]) -> list[str]:
    """Remove the first field of each line, and return it."""
    ids = []
    for index, text in enumerate(texts):
        field, separator, rest = (text or "").partition("\t")
        ids.append(field)
        texts[index] = rest if separator else None
    # Without an apostrophe, cleaning is only stripping, which needs no call in Python.
    return list(map(clean_id if "'" in "".join(ids) else str.strip, ids))


def _what_is_wrong(text: str, value: float) -> tuple[str, str]:
    if abs(value) <= LARGEST_VALUE:
        return f"The certainty {text} is outside [0, 1].", "Rescale the values to lie between 0 and 1."
    if np.isnan(value):
        cause = f"The cell holds {text}, which marks a missing value." if text else "The cell is blank."
        return cause, "Give a number for every cell; where you cannot tell, give your best guess."
    if is_number(text) and abs(float(text.replace(",", ".").replace("−", "-"))) > LARGEST_VALUE:
        return f"The value {text} is too large to score.", f"Keep values within ±{LARGEST_VALUE:g}."
    if is_number(text.replace(",", "").replace(".", "")):
        cause = f"A mark in {text} could be a decimal mark or a thousands separator."
        return cause, "Use one decimal mark throughout the file, and no thousands separator."
    if text.lower() in INFINITIES:
        return f"The value {text} is infinite.", "Replace it with a finite number."
    if text.endswith("%"):
        return f"The value {text} is a percentage.", "Format the cells as plain numbers, such as 0.25."
    return f'The text "{text}" is not a number.', "Replace it with a number, such as 0.25."
