"""Which fields of a table are ids and which are values."""

from dataclasses import dataclass, replace
from itertools import pairwise

from heldout_scoring.errors import Fault, InvalidInput
from heldout_scoring.reading.faults import counted
from heldout_scoring.reading.header import (
    SAMPLED,
    Expected,
    fields_of,
    filled_width,
    is_text,
    mostly,
    start_by_ids,
    start_by_shape,
    titles_ids,
    usual_width,
)
from heldout_scoring.reading.lines import Lines, spread
from heldout_scoring.reading.numbers import is_number, is_value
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
    # Only a line that starts with text could be a header whose one column is named by a number.
    if not header and width == 2 and not is_number(fields_of(top)[0]):
        notices.append(f"Line {line} was read as the first entry. If it is a header, start it with id.")
    if is_cell_list or (not header and width == 2):
        return Layout(body, is_cell_list, [LIST_HEADER[-1]], line, notices)
    if len(header) < 2 or (not expected and _looks_like_values(header)):
        cause = "The table has no header that names its columns."
        remedy = "Add one. If this line is the header, write id in its first cell."
        raise InvalidInput(Fault(cause, remedy, line=line))
    ids = _column(sample, 0)
    if (
        not (expected or titles_ids(header[0]))
        and all(map(is_number, ids))
        and not all(map(str.isdecimal, ids))
    ):
        cause = "The table has no row ids: its first column holds measurements."
        remedy = "Put the ids in the first column. If these are the ids, write id above them."
        raise InvalidInput(Fault(cause, remedy, line=body.numbers[0]))
    return Layout(body, False, header[1:], line, notices)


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
    is_unnamed = bool(header) and not header[0]
    is_announced = is_unnamed and bool(header[1]) and titles_ids(header[1])
    if not expected:
        return is_announced or (mostly(is_text, seconds) and (is_unnamed or firsts[0] in ("0", "1")))
    if (header and header[1] in expected) or not mostly(expected.__contains__, seconds):
        return False
    # If both columns could be the ids, as with a column of ranks, only the header can tell.
    return is_announced or firsts == seconds or not all(first in expected for first in firsts)


def _is_cell_list(header: list[str], body: Lines, seconds: list[str], expected: Expected | None) -> bool:
    """Whether three fields are (row, column, value), and not an id with two values."""
    if tuple(header) == LIST_HEADER:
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
    # With whole numbers for column ids, only repeated row ids tell a list from a matrix.
    return not expected and all(map(str.isdecimal, seconds)) and 2 * _distinct_firsts(body) <= len(body.texts)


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
