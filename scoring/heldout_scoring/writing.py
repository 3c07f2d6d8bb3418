"""Tables as TSV files that run no formula in a spreadsheet and read back unchanged."""

import re
from collections.abc import Iterable
from typing import NamedTuple

import numpy as np
import pyarrow.compute as pc

from heldout_scoring import arrays
from heldout_scoring.arrays import Positions
from heldout_scoring.ids import Ids
from heldout_scoring.table import CORNER, Floats, Table, Template, number_text

LIST_HEADER = ("row", "column", "value")

# Apostrophes are included so that an id which already starts with one survives the round trip.
_FORMULA = re.compile(r"'*(?:[\t\r]|\s*[=+\-@])")
# A spreadsheet may split a line at any of these, and so bring a formula to the start of a cell.
_NEEDS_QUOTES = re.compile(r'[",;\t\r\n]| [=+\-@]')


def spreadsheet_text(text: str) -> str:
    """The text, behind an apostrophe if a spreadsheet would take it for a formula."""
    return "'" + text if _FORMULA.match(text) else text


def plain_text(text: str) -> str:
    """The inverse of `spreadsheet_text`."""
    return text[1:] if text.startswith("'") and _FORMULA.match(text) else text


def key_names(table: Table | Template) -> tuple[str, ...]:
    """The header above the ids of a table's file."""
    if table.listed is None:
        return table.keys or (CORNER,)
    return (*table.keys, table.across) if table.across else LIST_HEADER[:2]


class WrittenRows(NamedTuple):
    keys: list[Ids]
    columns: tuple[str, ...]
    values: Floats
    # The table's row that each comes from.
    rows: Positions


def written_rows(table: Table) -> WrittenRows:
    """A row for each of the table's, or for each listed cell if the table leaves cells out."""
    if table.listed is None:
        keys = table.ids.parts(len(table.keys) or 1)
        return WrittenRows(keys, table.columns, table.values, np.arange(len(table.rows)))
    rows, columns = np.nonzero(table.listed)
    keys = [table.ids.take(rows), Ids.of(table.columns).take(columns)]
    return WrittenRows(keys, LIST_HEADER[2:], table.values[rows, columns, None], rows)


def write_table(table: Table) -> bytes:
    """The keys, the values and the extras. Every digit is kept, and labels are written as text."""
    written = written_rows(table)
    if table.labels:
        labels = np.array([*map(_field, table.labels), "NA"], dtype=object)
        cells = labels[np.nan_to_num(written.values, nan=-1).astype(np.intp)]
        values: Iterable[str] = map("\t".join, cells.tolist())
    else:
        values = ("\t".join(map(repr, row.tolist())).replace("nan", "NA") for row in written.values)
    extras = []
    for extra in table.extras.values():
        write = _field if extra.dtype.kind in "OUT" else number_text
        extras.append(map(write, extra[written.rows].tolist()))
    header = [*key_names(table), *written.columns, *table.extras]
    return _write(header, [*map(_fields, written.keys), values, *extras])


def write_template(template: Template) -> bytes:
    """The ids that a prediction must cover, with an empty cell for each value unless it is ranked."""
    shape = len(template.rows), len(template.columns)
    written = written_rows(template.filled(np.broadcast_to(np.nan, shape)))
    if template.ranked:
        return _write(key_names(template), map(_fields, written.keys))
    blanks = ["\t" * (len(written.columns) - 1)] * len(written.rows)
    return _write([*key_names(template), *written.columns], [*map(_fields, written.keys), blanks])


def _write(header: Iterable[str], columns: Iterable[Iterable[str]]) -> bytes:
    lines = ["\t".join(map(_field, header)), *map("\t".join, zip(*columns, strict=True)), ""]
    text = "\n".join(lines)
    # Without the byte-order mark, Excel garbles every letter outside ASCII.
    return text.encode("ascii" if text.isascii() else "utf-8-sig")


def _fields(ids: Ids) -> list[str]:
    fields = list(ids)
    odd = pc.match_substring_regex(ids.array, r"^[^A-Za-z0-9]|[\x00-\x20,;\x22]")
    for position in np.flatnonzero(arrays.to_numpy(odd)).tolist():
        fields[position] = _field(fields[position])
    return fields


def _field(name: str) -> str:
    text = spreadsheet_text(name)
    return '"' + text.replace('"', '""') + '"' if _NEEDS_QUOTES.search(text) else text
