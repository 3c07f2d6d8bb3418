"""Where a file's header, ids and values are. The expected ids, where there are some, settle every doubt."""

import re
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass

from heldout_scoring.errors import Fault, InvalidInput
from heldout_scoring.reading.faults import counted
from heldout_scoring.reading.ids import ExpectedIds
from heldout_scoring.reading.lines import LINES_ABOVE_TABLE, Lines, spread
from heldout_scoring.reading.numbers import is_number, is_value
from heldout_scoring.writing import LIST_HEADER

SAMPLED_LINES = 24

# What people call the column of ids.
_ID_TITLE = re.compile(
    r"(?:.*[\W_])?(?:ids?|names?|index|genes?|symbol|\w*proteins?|samples?|patient|subject|rows?)|",
    re.IGNORECASE,
)


@dataclass(frozen=True)
class Expected:
    rows: ExpectedIds
    columns: ExpectedIds

    def __contains__(self, name: str) -> bool:
        return name in self.rows or name in self.columns


@dataclass(frozen=True)
class Layout:
    """A matrix has one id on each line and `columns` above; a list of cells has two ids on each line."""

    body: Lines
    has_row_numbers: bool
    is_cell_list: bool
    columns: list[str]
    header_line: int
    notices: list[str]


def find_layout(lines: Lines, expected: Expected | None) -> Layout:
    start = _start_by_ids(lines, expected) if expected else None
    if start is None:
        start = _start_by_shape(lines)
    notices = [f"Skipped {counted(start, 'line')} above the table."] if start and not expected else []
    lines = lines.after(start)
    first = _fields(lines.texts[0])
    below = [_fields(text) for text in spread(lines.texts[1:], SAMPLED_LINES)]
    if max(len(text.split("\t", 1)) for text in lines.texts[:LINES_ABOVE_TABLE]) < 2:
        cause = "The file has only one field on each line, so no value has an id."
        raise InvalidInput(Fault(cause, "Put an id before the values, with a tab or comma after it."))

    header = None if _is_list_entry(first, below, expected) else _full_header(lines, below, expected)
    body = lines if header is None else lines.after(1)
    if not body.texts:
        cause = "The file has a header but no values."
        raise InvalidInput(Fault(cause, "Add a line for each row.", line=lines.numbers[0]))
    sample = below if header else [first, *below]
    width = len(header or first)
    if header is None:
        width = max(width, _usual([len(fields) for fields in sample]), 2)

    numbered = width > 2 and _has_row_numbers(header, sample, expected)
    header, width = header and header[numbered:], width - numbered
    is_cell_list = width == 3 and _is_cell_list(header, body, numbered, expected)
    if is_cell_list or (header is None and width == 2):
        return Layout(body, numbered, is_cell_list, [LIST_HEADER[-1]], lines.numbers[0], notices)
    if header is None or (not expected and _looks_like_values(header)):
        cause = "The table has no header: its first line holds numbers."
        remedy = "Add a line that names the columns. If these are the names, write `id` in the first cell."
        raise InvalidInput(Fault(cause, remedy, line=lines.numbers[0]))
    if not expected:
        _require_row_ids(header, [fields[numbered] for fields in sample if fields[numbered:]], body)
    return Layout(body, numbered, False, header[1:], lines.numbers[0], notices)


def _fields(text: str) -> list[str]:
    """A line's fields, up to the last that is filled."""
    return [field.strip() for field in text.rstrip().split("\t")]


def _filled_width(text: str) -> int:
    return text.rstrip().count("\t") + 1


def _usual(widths: Sequence[int]) -> int:
    counts = Counter(widths)
    return max(counts, key=lambda width: (counts[width], width))


def _share(fields: Sequence[str], test: Callable[[str], bool]) -> float:
    return sum(map(test, fields)) / len(fields) if fields else 0.0


def _column(sample: Sequence[list[str]], index: int) -> list[str]:
    return [fields[index] for fields in sample if len(fields) > index]


def _start_by_ids(lines: Lines, expected: Expected) -> int | None:
    """The line that names the expected columns, or the first entry of a list."""
    for index, text in enumerate(lines.texts[:LINES_ABOVE_TABLE]):
        fields = _fields(text)
        is_entry = len(fields) > 1 and is_value(fields[-1]) and any(name in expected for name in fields[:2])
        names = spread(fields[1:] or fields, SAMPLED_LINES)
        if not is_entry and _share(names, expected.__contains__) > 0.5:
            # A list's header may end in its one column's name. What stands before that is no id.
            return index
        if is_entry:
            # The line above may be a header with other names, or an entry with a mistyped id.
            start = _start_by_shape(lines)
            above = _fields(lines.texts[index - 1]) if index else []
            is_title = len(fields) <= 3 and not any(map(is_number, above[1:])) and len(above) < len(fields)
            names_columns = len(fields) > 2 and _share(names, expected.__contains__) == 1
            if is_title or names_columns:
                return index
            return min(index, start if above and is_number(above[-1]) else max(start, index - 1))
    return None


def _start_by_shape(lines: Lines) -> int:
    """The first line that is as wide as the table, or one field narrower as R's headers are."""
    texts = lines.texts
    lower = spread(texts[len(texts) // 2 :], SAMPLED_LINES)
    width = _usual([_filled_width(text) for text in lower])
    padded_width = _usual([text.count("\t") + 1 for text in lower])
    for index, text in enumerate(texts[: min(LINES_ABOVE_TABLE, len(texts) - 1)]):
        own, following = _fields(text), _fields(texts[index + 1])
        above_header = len(following) > 1 and not any(is_value(field) for field in following[1:])
        if text.startswith("#") and (above_header or texts[index + 1].startswith("#")):
            continue
        too_wide = len(own) > padded_width and (above_header or lines.separator == " ")
        too_narrow = len(own) < width - 1 or (len(own) < max(len(following), 2) and above_header)
        # A short line among the values is a fault to report, not a title to skip.
        has_values = len(own) > 1 and all(map(is_value, own[1:])) and not above_header
        if has_values or not (too_wide or too_narrow):
            return index
    return 0


def _is_list_entry(first: list[str], below: list[list[str]], expected: Expected | None) -> bool:
    """Whether the first line is (id, value) or (row, column, value), with no header above it."""
    if expected and len(first) == 1:
        return first[0] in expected.rows and first[0] not in expected.columns
    if not 2 <= len(first) <= 4 or not is_value(first[-1]):
        return False
    if expected:
        if len(first) == 2:
            usual_width = _usual([len(fields) for fields in below or [first]])
            return usual_width <= 2 and (first[0] in expected or not _ID_TITLE.fullmatch(first[0]))
        is_header = all(name in expected.columns for name in first[1:])
        is_header |= all(name in expected.rows for name in first[1:])
        fits = all(len(fields) <= len(first) for fields in below)
        return (
            fits
            and first[-3] != ""
            and not (is_header and first[-3] not in expected)
            and _two_ids(first, below, expected)
        )
    if _ID_TITLE.fullmatch(first[0]) or any(len(fields) > len(first) for fields in below[:1]):
        return False
    return len(first) == 2 or _two_ids(first, below, None)


def _two_ids(first: list[str], below: list[list[str]], expected: Expected | None) -> bool:
    seconds = _column([first, *below], len(first) - 2)
    if _share(seconds, is_value) < 0.5:
        return True
    if expected:
        return _share(seconds, expected.__contains__) > 0.5
    return len(first) == 3 and all(map(str.isdecimal, seconds))


def _full_header(lines: Lines, below: list[list[str]], expected: Expected | None) -> list[str]:
    """The header, with the first cell that R leaves out put back."""
    header = _fields(lines.texts[0])
    if not header[0] or _share([str(len(fields)) for fields in below], lambda n: int(n) > len(header)) <= 0.5:
        return header
    if lines.texts[0].count("\t") < lines.texts[1].count("\t"):
        return ["", *header]
    # The header ends in an empty cell: it is R's, padded by a spreadsheet, or its last name is missing.
    if len(header) == 1 or (expected and header[0] in expected):
        return ["", *header]
    cause = "The header has fewer names than the rows have fields."
    remedy = "Name every column, starting with `id` above the row ids."
    raise InvalidInput(Fault(cause, remedy, line=lines.numbers[0]))


def _has_row_numbers(header: list[str] | None, sample: list[list[str]], expected: Expected | None) -> bool:
    """Whether the first column only counts the lines, as R and pandas write it, and the ids come second."""
    firsts, seconds = _column(sample, 0), _column(sample, 1)
    if not seconds or not all(map(str.isdecimal, firsts)) or len(set(firsts)) < len(firsts):
        return False
    if expected:
        if header and header[1] in expected and header[1] not in LIST_HEADER:
            return False
        could_be_cells = len(header or sample[0]) == 3 and len(expected.columns.names) > 1
        return _share(seconds, expected.__contains__) > 0.5 and not (
            could_be_cells and _share(firsts, expected.__contains__) == 1 and len(expected.rows.names) > 1
        )
    counts_lines = firsts[0] in ("0", "1") or (header is not None and not header[0])
    if _share(seconds, is_value) < 0.5:
        return counts_lines
    return header is not None and not header[0] and bool(header[1] and _ID_TITLE.fullmatch(header[1]))


def _is_cell_list(header: list[str] | None, body: Lines, numbered: bool, expected: Expected | None) -> bool:
    """Whether three fields are (row, column, value) and not an id with two values."""
    if header and tuple(header) == LIST_HEADER:
        return True
    if expected and header and any(name in expected for name in header[1:]):
        return False
    seconds = _column([_fields(text) for text in spread(body.texts, SAMPLED_LINES)], 1 + numbered)
    if seconds and _share(seconds, is_value) < 0.5:
        return True
    if expected:
        return _share(seconds, expected.__contains__) > 0.5
    # With whole numbers for column ids, only the repeats tell a list from a matrix.
    firsts = {text.split("\t")[numbered].strip() for text in body.texts if "\t" in text}
    return all(map(str.isdecimal, seconds)) and 2 * len(firsts) <= len(body.texts)


def _looks_like_values(header: list[str]) -> bool:
    names = header[1:]
    if _ID_TITLE.fullmatch(header[0]) or not all(map(is_value, names)) or not any(map(is_number, names)):
        return False
    return not all(map(str.isdecimal, names)) or set(names) <= {"0", "1"} or len(set(names)) < len(names)


def _require_row_ids(header: list[str], ids: list[str], body: Lines) -> None:
    if _ID_TITLE.fullmatch(header[0]) or not all(map(is_number, ids)) or all(map(str.isdecimal, ids)):
        return
    cause = "The table has no row ids: its first column holds measurements."
    remedy = "Add a first column of ids. If these are the ids, write `id` above them."
    raise InvalidInput(Fault(cause, remedy, line=body.numbers[0]))
