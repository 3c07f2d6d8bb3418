"""Where a table starts, and whether with a header: by the expected ids if there are some, else by shape."""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from statistics import multimode

from heldout_scoring.reading.ids import ExpectedIds, clean_id
from heldout_scoring.reading.lines import LINES_ABOVE_TABLE, Lines, spread
from heldout_scoring.reading.numbers import is_value
from heldout_scoring.table import CORNER
from heldout_scoring.writing import LIST_HEADER

SAMPLED = 12

_SPREADSHEET_ERROR = re.compile(r"#[A-Z/0]{3,}[!?]")
# What pandas, R and readr call a column without a name, once its file has been read and saved again.
_NO_TITLE = re.compile(r"|Unnamed: 0|X|\.\.\.1")
_ID_TITLE = re.compile(
    r"(?:.*[ _.])?(?:ids?|names?|symbol)|\w*(?-i:[a-z]ID)"
    r"|index|genes?|(?:phospho)?proteins?|samples?|patient|subject|rows?|var1|columns?|variable|var2|from|to|source",
    re.IGNORECASE,
)


@dataclass(frozen=True)
class Expected:
    rows: ExpectedIds
    columns: ExpectedIds

    def __contains__(self, field: str) -> bool:
        return field in self.columns or field in self.rows


@dataclass(frozen=True)
class Start:
    """The index of the table's first line."""

    index: int
    is_header: bool


def fields_of(text: str) -> list[str]:
    """A line's fields, up to the last that is filled."""
    return [field.strip() for field in text.rstrip().split("\t")]


def filled_width(text: str) -> int:
    return text.rstrip().count("\t") + 1


def usual_width(texts: Sequence[str], width: Callable[[str], int] = filled_width) -> int:
    return max(multimode(map(width, spread(texts, 2 * SAMPLED))))


def mostly(test: Callable[[str], bool], fields: Sequence[str]) -> bool:
    return 2 * sum(map(test, fields)) > len(fields)


def is_text(field: str) -> bool:
    return not is_value(field)


def titles_ids(field: str) -> bool:
    """Whether the field is what people write above a column of ids: nothing, or a word such as `gene`."""
    return not field or _ID_TITLE.fullmatch(field) is not None


def is_untitled(field: str) -> bool:
    return _NO_TITLE.fullmatch(field) is not None


def start_by_ids(lines: Lines, expected: Expected) -> Start | None:
    """None if the file's first lines hold no expected id."""
    texts = lines.texts[:LINES_ABOVE_TABLE]
    for index, text in enumerate(texts):
        fields = fields_of(text)
        if _is_templates_header(fields, expected):
            return Start(index, is_header=True)
        is_known = fields[0] in expected
        # Where ids are numbers, an entry such as `1 2 1` consists of ids, as R's short header does.
        is_above_wider = any(
            filled_width(following) > len(fields) for following in texts[index + 1 : index + 2]
        )
        is_numbered = fields[0].isdecimal() and len(fields) > 2 and fields[1] in expected
        could_be_entry = (is_known or is_numbered) and is_value(fields[-1]) and not is_above_wider
        if not could_be_entry and any(
            _names_axis(fields, axis) for axis in (expected.columns, expected.rows)
        ):
            return Start(index, is_header=True)
        is_sentence = lines.separator == " " and all(map(is_text, fields[1:]))
        if (is_known or is_numbered) and not is_sentence:
            return _start_above_entry(texts, index, expected)
    return None


def _is_templates_header(fields: list[str], expected: Expected) -> bool:
    names = tuple(map(clean_id, fields))
    columns = expected.columns.names
    is_rearranged = 1 < len(columns) <= len(names) and set(columns) <= set(names) and all(map(is_text, names))
    has_ids_last = names[:-1] == columns and titles_ids(names[-1])
    return is_rearranged or has_ids_last or names in (LIST_HEADER, (CORNER, *columns))


def _names_axis(fields: list[str], axis: ExpectedIds) -> bool:
    return 2 * len(fields) >= len(axis.names) and mostly(
        axis.__contains__, spread(fields[1:] or fields, SAMPLED)
    )


def _start_above_entry(texts: list[str], index: int, expected: Expected) -> Start:
    """Above the first expected id, there may be rows with other ids, and a header with other names."""
    width = texts[index].count("\t") + 1
    while index:
        above = fields_of(texts[index - 1])
        if not 2 <= len(above) <= width:
            break
        index -= 1
        if titles_ids(above[0]) or is_text(above[-1]) or _names_axis(above, expected.columns):
            return Start(index, is_header=True)
    return Start(index, is_header=False)


def start_by_shape(lines: Lines) -> Start:
    index = _first_fitting_line(lines)
    first, *below = map(fields_of, lines.texts[index : index + SAMPLED])
    if (
        below
        and len(first) <= 2 == usual_width(lines.texts[index + 1 :])
        and _is_faulty_entry(lines.texts[index])
    ):
        return Start(index, is_header=False)
    is_above_wider = bool(below) and len(below[0]) > len(first)
    if titles_ids(first[0]) or is_text(first[-1]) or is_above_wider or len(first) not in (2, 3):
        return Start(index, is_header=True)
    # Three fields that end in a number are (row, column, value), or a header of two numbers.
    seconds = [fields[1] for fields in [first, *below] if len(fields) > 1]
    is_entry = len(first) == 2 or mostly(is_text, seconds) or all(map(str.isdecimal, seconds))
    titles_numbers = len(below) > 2 and is_text(first[0]) and all(fields[0].isdecimal() for fields in below)
    return Start(index, is_header=titles_numbers or not is_entry)


def _is_faulty_entry(text: str) -> bool:
    """A list's first line is no header if it starts with a number, or ends in a spreadsheet's error."""
    name, tab, value = text.partition("\t")
    return bool(tab) and (name.strip().isdecimal() or _SPREADSHEET_ERROR.match(value) is not None)


def _first_fitting_line(lines: Lines) -> int:
    """The first line that is as wide as the table, or one field narrower as R's headers are."""
    texts = lines.texts
    lower = texts[len(texts) // 2 :]
    width, padded_width = usual_width(lower), usual_width(lower, lambda text: text.count("\t") + 1)
    for index, text in enumerate(texts[: min(LINES_ABOVE_TABLE, len(texts) - 1)]):
        own, following = fields_of(text), fields_of(texts[index + 1])
        is_above_header = len(following) > 1 and (
            titles_ids(following[0]) or all(map(is_text, following[1:]))
        )
        is_row = len(own) == width and is_value(own[-1])
        if text.startswith("#") and not is_row and (is_above_header or texts[index + 1].startswith("#")):
            continue
        too_wide = len(own) > padded_width and (is_above_header or lines.separator == " ")
        too_narrow = len(own) < width - 1 or (is_above_header and len(own) < len(following))
        # A short line of values is a fault to report, not a title to skip.
        has_values = len(own) > 1 and all(map(is_value, own[1:])) and not is_above_header
        if has_values or not (too_wide or too_narrow):
            return index
    return 0
