"""Tables as TSV files that run no formula in a spreadsheet and read back unchanged."""

import re
from collections.abc import Iterator, Sequence

import numpy as np

from heldout_scoring.table import Mask, Table, Template

CORNER = "id"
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


def write_table(table: Table) -> bytes:
    """A matrix, or a (row, column, value) list if the table leaves cells out. Every digit is kept."""
    cells = ([repr(value) if value == value else "NA" for value in row.tolist()] for row in table.values)
    return _write(table.rows, table.columns, cells, table.listed)


def write_template(template: Template) -> bytes:
    """The ids that a prediction must cover, with an empty cell for each value."""
    cells = ([""] * len(template.columns) for _ in template.rows)
    return _write(template.rows, template.columns, cells, template.listed)


def _write(
    rows: Sequence[str], columns: Sequence[str], cells: Iterator[list[str]], listed: Mask | None
) -> bytes:
    column_fields = [_field(column) for column in columns]
    lines = ["\t".join([CORNER, *column_fields] if listed is None else LIST_HEADER)]
    for position, (row, values) in enumerate(zip(map(_field, rows), cells, strict=True)):
        if listed is None:
            lines.append("\t".join([row, *values]))
        else:
            lines.extend(f"{row}\t{column_fields[j]}\t{values[j]}" for j in np.flatnonzero(listed[position]))
    text = "\n".join(lines) + "\n"
    # Without the byte-order mark, Excel garbles every letter outside ASCII.
    return text.encode("ascii" if text.isascii() else "utf-8-sig")


def _field(name: str) -> str:
    text = spreadsheet_text(name)
    return '"' + text.replace('"', '""') + '"' if _NEEDS_QUOTES.search(text) else text
