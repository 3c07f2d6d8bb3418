"""Ways in which people save a table. A grid is a list of rows of cells."""

import csv
import gzip
import io
import zipfile

import numpy as np
import openpyxl
import pytest

from heldout_scoring.errors import InvalidInput
from heldout_scoring.table import Table, Template


def refusal(read, data, *arguments):
    with pytest.raises(InvalidInput) as caught:
        read(data.encode() if isinstance(data, str) else data, *arguments)
    return caught.value


def template_of(table, certainties=True, unlisted_zero=False):
    rows, columns, listed = table.rows, table.columns, table.listed
    return Template(rows, columns, certainties, listed, unlisted_zero, table.keys, across=table.across)


def table_of(rows, columns, values):
    return Table(tuple(rows), tuple(columns), np.array(values, dtype=float))


def cells_of(table):
    return {
        (row, column): value
        for row, values in zip(table.rows, table.values.tolist(), strict=True)
        for column, value in zip(table.columns, values, strict=True)
    }


def matrix(table, corner="id"):
    header = [*([] if corner is None else [corner]), *table.columns]
    return [header, *([row, *values] for row, values in zip(table.rows, table.values.tolist(), strict=True))]


def transposed(table):
    return Table(table.columns, table.rows, table.values.T)


def cell_list(table):
    return [[row, column, value] for (row, column), value in cells_of(table).items()]


def numbered(grid, first=1, corner=("",)):
    return [[*corner, *grid[0]], *([str(number), *row] for number, row in enumerate(grid[1:], first))]


def as_text(grid, separator="\t", *, decimal=".", quote_text=False, line_end="\n", encoding="utf-8"):
    def field(cell):
        text = cell if isinstance(cell, str) else repr(cell).replace(".", decimal)
        if (quote_text and isinstance(cell, str)) or separator in text or '"' in text:
            return '"' + text.replace('"', '""') + '"'
        return '""' if separator == " " and not text else text

    return "".join(separator.join(map(field, row)) + line_end for row in grid).encode(encoding)


def as_workbook(*grids):
    workbook = openpyxl.Workbook()
    workbook.remove(workbook.active)
    for grid in grids:
        sheet = workbook.create_sheet()
        for row in grid:
            sheet.append(row)
    buffer = io.BytesIO()
    workbook.save(buffer)
    return buffer.getvalue()


def as_zip(files):
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, data in files.items():
            archive.writestr(name, data)
    return buffer.getvalue()


def with_sheet_data(xml, parts=None):
    """A workbook whose sheet holds the given XML, for what openpyxl will not write."""
    with zipfile.ZipFile(io.BytesIO(as_workbook([["a", 1]]))) as archive:
        files = {name: archive.read(name) for name in archive.namelist()}
    files["xl/worksheets/sheet1.xml"] = f"<worksheet><sheetData>{xml}</sheetData></worksheet>"
    return as_zip(files | (parts or {}))


def spreadsheet_cells(data, separator="\t"):
    return list(csv.reader(io.StringIO(data.decode("utf-8-sig"), newline=""), delimiter=separator))


FORMATS = {
    "tsv": as_text,
    "csv": lambda grid: as_text(grid, ","),
    "semicolons": lambda grid: as_text(grid, ";"),
    "spaces": lambda grid: as_text(grid, " "),
    "R quotes": lambda grid: as_text(grid, ",", quote_text=True),
    "R spaces": lambda grid: as_text(grid, " ", quote_text=True),
    "decimal commas": lambda grid: as_text(grid, ";", decimal=","),
    "decimal commas in tsv": lambda grid: as_text(grid, decimal=","),
    "decimal commas in csv": lambda grid: as_text(grid, ",", decimal=","),
    "decimal commas with spaces": lambda grid: as_text(grid, " ", decimal=",", quote_text=True),
    "crlf": lambda grid: as_text(grid, ",", line_end="\r\n"),
    "bare cr": lambda grid: as_text(grid, line_end="\r"),
    "blank lines": lambda grid: as_text(grid, ",", line_end="\r\r\n"),
    "empty rows": lambda grid: as_text(grid, ",", line_end="\n,,,\n"),
    "trailing separators": lambda grid: as_text(grid, ";", line_end=";;\n"),
    "utf-8 with mark": lambda grid: as_text(grid, ",", encoding="utf-8-sig"),
    "utf-16": lambda grid: as_text(grid, encoding="utf-16"),
    "windows-1252": lambda grid: as_text(grid, ";", encoding="cp1252"),
    "gzip": lambda grid: gzip.compress(as_text(grid)),
    "zip": lambda grid: as_zip({"table.csv": as_text(grid, ",")}),
    "mac zip": lambda grid: as_zip(
        {"out/": "", "out/t.tsv": as_text(grid), "out/.DS_Store": "\0", "__MACOSX/out/._t.tsv": "\0"}
    ),
    "xlsx": as_workbook,
}
