"""Which fields of a table are ids and which are values."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import pairwise

from heldout_scoring.errors import Fault, InvalidInput
from heldout_scoring.reading.faults import counted, short
from heldout_scoring.reading.header import (
    SAMPLED,
    Expected,
    fields_of,
    filled_width,
    is_text,
    is_untitled,
    mostly,
    start_by_ids,
    start_by_shape,
    titles_ids,
    usual_width,
)
from heldout_scoring.reading.lines import Lines, spread
from heldout_scoring.reading.numbers import is_number, is_value
from heldout_scoring.table import CORNER
from heldout_scoring.writing import LIST_HEADER


@dataclass(frozen=True)
class Layout:
    """A matrix has one id on each line and `columns` above; a list of cells has two ids on each line."""

    body: Lines
    is_cell_list: bool
    columns: list[str]
    header_line: int
    notices: list[str]


def find_layout(lines: Lines, expected: Expected | None) -> Layout:
    if not any("\t" in text for text in lines.texts):
        cause = "The file has only one field on each line, so no value has an id."
        raise InvalidInput(Fault(cause, "Give ids and values, separated by tabs, commas or semicolons."))
    start = (expected and start_by_ids(lines, expected)) or start_by_shape(lines)
    notices = [f"Skipped {counted(start.index, 'line')} above the table."] if start.index else []
    top, line = lines.texts[start.index], lines.numbers[start.index]
    body = lines.after(start.index + start.is_header)
    if not body.texts:
        raise InvalidInput(
            Fault("The file has a header but no values.", "Add a line for each row.", line=line)
        )
    sample = _sample(body)

    header = _whole_header(top, sample, line, expected) if start.is_header else []
    if expected and (position := _misplaced_ids(header, sample, expected)):
        header.insert(0, header.pop(position))
        body = replace(body, texts=[_field_to_front(text, position) for text in body.texts])
        sample = _sample(body)
    width = len(header) or max(usual_width(sample), 2)
    numbered = width > 2 and _has_row_numbers(header, sample, width, expected)
    header, width = header[numbered:], width - numbered
    if numbered:
        body = replace(body, texts=list(map(_without_first_field, body.texts)))
        sample = _sample(body)
    is_cell_list = width == 3 and _is_cell_list(header, body, _column(sample, 1), expected)
    if numbered:
        notices.append("The first column was taken for row numbers, and the second for the ids.")
    notices += _guesses(header, fields_of(top), line, sample, is_cell_list)
    if is_cell_list or (not header and width == 2):
        return Layout(body, is_cell_list, [LIST_HEADER[-1]], line, notices)
    if len(header) < 2 or (not expected and _looks_like_values(header)):
        cause = "The table has no header that names its columns."
        remedy = "Add one. If this line is the header, write id in its first cell."
        raise InvalidInput(Fault(cause, remedy, line=line))
    if not expected:
        _require_one_id_column(header, sample, line)
    return Layout(body, False, header[1:], line, notices)


def _guesses(header: list[str], top: list[str], line: int, sample: list[str], is_list: bool) -> Iterator[str]:
    """Where a number could be an id or a value, say which it was taken for."""
    if len(header) == 2 + is_list and is_number(header[-1]) and header[0] not in ("", CORNER):
        yield f"Line {line} was read as a header. If it is the first entry, add a header above it."
    if is_list:
        if header and tuple(header) != LIST_HEADER and all(map(is_number, _column(sample, 1))):
            yield f"The table was read as a list of cells, with the column ids under {short(header[1])}."
    elif not header and not is_number(top[0]):
        yield f"Line {line} was read as the first entry. If it is a header, start it with id."


def _require_one_id_column(header: list[str], sample: list[str], line: int) -> None:
    firsts = _column(sample, 0)
    if not titles_ids(header[0]) and all(map(is_number, firsts)) and not all(map(str.isdecimal, firsts)):
        cause = "The table has no row ids: its first column holds measurements."
        remedy = "Put the ids in the first column. If these are the ids, write id above them."
        raise InvalidInput(Fault(cause, remedy, line=line))
    if len(header) > 2 and header[1] and titles_ids(header[1]) and mostly(str.isdecimal, _column(sample, 1)):
        cause = "The column is named as if it held ids, and holds whole numbers."
        remedy = (
            "Delete it, or rename it if it holds values. Above a list of cells, write row, column, value."
        )
        raise InvalidInput(Fault(cause, remedy, column=short(header[1]), line=line))


def _sample(body: Lines) -> list[str]:
    return [*body.texts[:SAMPLED], *spread(body.texts[SAMPLED:], SAMPLED)]


def _column(texts: list[str], index: int) -> list[str]:
    return [fields[index].strip() for text in texts if len(fields := text.split("\t", index + 1)) > index]


def _misplaced_ids(header: list[str], sample: list[str], expected: Expected) -> int:
    """The position of the ids if a column of values comes before them, else 0."""
    firsts = _column(sample, 0)
    if (
        not mostly(is_number, firsts)
        or mostly(str.isdecimal, firsts)
        or mostly(expected.__contains__, firsts)
    ):
        return 0
    positions = [position for position, name in enumerate(header) if name not in expected][:SAMPLED]
    return next((p for p in positions if mostly(expected.__contains__, _column(sample, p))), 0)


def _field_to_front(text: str, position: int) -> str:
    fields = text.split("\t", position + 1)
    return "\t".join(fields[position : position + 1] + fields[:position] + fields[position + 1 :])


def _without_first_field(text: str) -> str:
    return text.partition("\t")[2] or text


def _whole_header(text: str, sample: list[str], line: int, expected: Expected | None) -> list[str]:
    """The header, with the first cell that R leaves out put back."""
    header = fields_of(text)
    is_short = mostly(lambda row: filled_width(row) > len(header), sample)
    # Above row numbers, a short header does start with the title of the ids.
    has_corner = titles_ids(header[0]) and not (header[0] and mostly(str.isdecimal, _column(sample, 0)))
    if not is_short or (has_corner and not (expected and header[0] in expected)):
        return header
    # Padded to the rows' width, it is R's header saved by a spreadsheet, or one whose last name is missing.
    if text.count("\t") < sample[0].count("\t") or len(header) == 1 or expected:
        return ["", *header]
    cause = "The header has fewer names than the rows have fields."
    raise InvalidInput(Fault(cause, "Name every column, starting with id above the row ids.", line=line))


def _has_row_numbers(header: list[str], sample: list[str], width: int, expected: Expected | None) -> bool:
    """Whether the first column only counts the lines, as R and pandas write it, and the ids come second."""
    firsts, seconds = _column(sample, 0), _column(sample, 1)
    if not mostly(str.isdecimal, firsts) or len(set(firsts)) < len(firsts):
        return False
    if width == 3 and 2 * len(set(seconds)) <= len(seconds):
        return False
    is_unnamed = bool(header) and is_untitled(header[0])
    if header and header[1] in (expected or ()):
        return False
    if expected and not mostly(expected.__contains__, seconds):
        return False
    if is_unnamed and header[1] and titles_ids(header[1]):
        return True
    if expected:
        if firsts == seconds or not all(first in expected for first in firsts):
            return True
        could_be_ids = True
    elif mostly(is_text, seconds):
        return is_unnamed or firsts[0] in ("0", "1")
    else:
        could_be_ids = (
            firsts[0] in ("0", "1") and _could_be_ids(seconds) and not _could_be_ids(_column(sample, 2))
        )
    if is_unnamed and could_be_ids:
        cause = f"The ids could be the numbers in the first column, or those under {short(header[1])}."
        raise InvalidInput(Fault(cause, "Write id above the column that holds them."))
    return False


def _could_be_ids(fields: list[str]) -> bool:
    return 2 < len(fields) == len(set(fields)) and all(map(str.isdecimal, fields))


def _is_cell_list(header: list[str], body: Lines, seconds: list[str], expected: Expected | None) -> bool:
    """Whether three fields are (row, column, value), and not an id with two values."""
    if tuple(map(str.lower, header)) == LIST_HEADER:
        return True
    if expected and header and header[1] in expected:
        return False
    if expected and mostly(expected.__contains__, seconds) and not (header and is_number(header[2])):
        return True
    if mostly(is_text, seconds):
        # Under a header, ids that never repeat make the text a note or a fault, not a column id.
        return (
            not header
            or (len(set(seconds)) == 1 and len(seconds) > 1)
            or _distinct_firsts(body) < len(body.texts)
        )
    if expected or not all(map(is_number, seconds)):
        return False
    # With numbers for column ids, only repeated row ids tell a list from a matrix.
    rows, lines = _distinct_firsts(body), len(body.texts)
    if header and header[1] and titles_ids(header[1]) and all(map(str.isdecimal, seconds)):
        return rows < lines
    return 2 * rows <= lines and (all(map(str.isdecimal, seconds)) or 2 * len(set(seconds)) <= len(seconds))


def _distinct_firsts(body: Lines) -> int:
    return len({text.partition("\t")[0] for text in body.texts})


def _looks_like_values(header: list[str]) -> bool:
    """Numbers can name columns, as times or sample numbers do, but then they count upwards."""
    names = header[1:]
    if titles_ids(header[0]) or not mostly(is_value, names) or not any(map(is_number, names)):
        return False
    if len(names) < 3 or not all(map(str.isdecimal, names)):
        return True
    return not all(earlier < later for earlier, later in pairwise(map(float, names)))
