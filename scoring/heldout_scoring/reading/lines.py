"""From text in any dialect to lines of unquoted, tab-separated fields.

Lines stay whole strings: splitting a million cells in Python would take longer than parsing them.
"""

import csv
import io
import re
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import chain
from statistics import mode
from typing import TypeVar

from heldout_scoring.errors import Fault, InvalidInput, TooLarge
from heldout_scoring.reading.limits import Limits
from heldout_scoring.reading.numbers import is_value

Item = TypeVar("Item")

# Where a line holds several, the earlier one separates: `a;0,5` has a decimal comma, `a, 0.5` padding.
SEPARATORS = "\t;, "
# Row numbers and the two ids of a (row, column, value) list.
MOST_ID_FIELDS = 3
LINES_ABOVE_TABLE = 100
SPARE_LINES = 1_000_000
SNIFFED_LETTERS = 200

_VALUE_LETTERS = SEPARATORS + '0123456789.+-eE"NAna'
_QUOTED = re.compile(r'"[^"]*"')
_BEFORE_LAST_FIELD = re.compile(r"^.*[\t;,]")
_SPACED_DECIMAL_COMMA = re.compile(r'\d,\d[-+\deE]* +[-\dN]|" +-?\d+,\d')


@dataclass(frozen=True)
class Lines:
    """The lines that hold something, and their numbers in the file."""

    texts: list[str]
    numbers: list[int]
    separator: str

    def after(self, count: int) -> "Lines":
        return Lines(self.texts[count:], self.numbers[count:], self.separator)


def split_lines(text: str, limits: Limits, expected_cells: int | None) -> Lines:
    if "\r" in text:
        text = io.IncrementalNewlineDecoder(None, translate=True).decode(text, final=True)
    # Counting takes time, and a cell takes at least one letter.
    may_be_too_large = len(text) > limits.max_cells
    if may_be_too_large:
        limits.check_cells(text.count("\n") - LINES_ABOVE_TABLE, "The file")
    has_comments, has_quotes = "#" in text, '"' in text
    records = _split(text.rstrip("\x1a"), expected_cells)
    # From here on lines are replaced in place, so that the file is held only once.
    del text
    separator = _find_separator(records)
    if separator == " ":
        for index, line in enumerate(records):
            records[index] = _single_spaced(line)
    if may_be_too_large:
        values = [max(line.count(separator) + 1 - MOST_ID_FIELDS, 0) for line in records]
        # The widest line stands for the header.
        limits.check_cells(max(sum(values) - max(values), max(values)))
    if has_quotes or separator != "\t":
        _separate_by_tabs(records, separator)
    numbers = [number for number, line in enumerate(records, start=1) if line and not line.isspace()]
    if has_comments:
        numbers[1:] = [number for number in numbers[1:] if not _is_comment(records[number - 1], separator)]
    texts = [records[number - 1] for number in numbers]
    if not texts:
        raise InvalidInput(Fault("The file is empty.", "Check that the table was saved in it."))
    return Lines(_without_empty_columns(texts), numbers, separator)


def spread(items: Sequence[Item], count: int) -> Sequence[Item]:
    """At most `count` items, evenly spaced."""
    return items[:: len(items) // count + 1]


def _split(text: str, expected_cells: int | None) -> list[str]:
    if expected_cells is None:
        return text.split("\n")
    # Lines cost far more memory than cells, and a small gzip can hold millions of them.
    most = 2 * expected_cells + SPARE_LINES
    lines = text.split("\n", most)
    if len(lines) > most:
        cause = f"The file has {most:,} lines or more, and the task only {expected_cells:,} cells."
        raise TooLarge(Fault(cause, "Leave out the rows that the template lacks."))
    return lines


def _find_separator(raw: list[str]) -> str:
    """Sniff the values of one typical line: titles, ids and faulty rows all mislead a sniffer."""
    filled = [line for line in spread(raw, 500) if _may_be_row(line)] or list(filter(str.strip, raw)) or raw
    typical = spread(filled[len(filled) // 2 :], 15)
    lines = [_QUOTED.sub('"', line)[-SNIFFED_LETTERS:].rstrip(" ") for line in typical]
    ends = [line[len(line.rstrip(_VALUE_LETTERS)) :] for line in lines]
    samples = [end for end in ends if _separators_in(end)] or lines
    usual = mode(map(_separators_in, samples))
    sample = next(sample for sample in samples if _separators_in(sample) == usual)
    sniffer = csv.Sniffer()
    sniffer.preferred = list(SEPARATORS)
    candidates = SEPARATORS.replace(",", "") if _SPACED_DECIMAL_COMMA.search(sample) else SEPARATORS
    # The space, last in preference, makes a line without any separator a line of one field.
    return sniffer.sniff(sample.replace('"', "") + " ", candidates).delimiter


def _may_be_row(line: str) -> bool:
    return bool(line.strip()) and (
        line[0] != "#" or is_value(_BEFORE_LAST_FIELD.sub("", line[-SNIFFED_LETTERS:].strip()))
    )


def _separators_in(text: str) -> frozenset[str]:
    return frozenset(SEPARATORS).intersection(text)


def _single_spaced(line: str) -> str:
    while "  " in line:
        line = line.replace("  ", " ")
    return line.strip()


def _is_comment(record: str, separator: str) -> bool:
    """`#1 0.5` is a row; a comment has no separator, unless that is the space between its words."""
    if record[0] != "#":
        return False
    _, tab, last = record.rstrip().rpartition("\t")
    return not tab or (separator == " " and not is_value(last))


def _separate_by_tabs(records: list[str], separator: str) -> None:
    for index, line in enumerate(records):
        if '"' not in line:
            records[index] = line.replace(separator, "\t")
        elif (
            line[0] == '"'
            and (end := line.rfind('"')) == line.find('"', 1)
            and line[end + 1 : end + 2] == separator
        ):
            # R quotes the id and nothing else, on every line.
            records[index] = line[1:end].replace("\t", " ") + line[end + 1 :].replace(separator, "\t")
        else:
            _unquote(records, index, separator)


def _unquote(records: list[str], index: int, separator: str) -> None:
    """A quoted cell may run over several lines. The later ones are then left empty."""
    line = records[index]
    is_open = line.count('"') % 2
    if is_open and line[0] == "#":
        return
    end = len(line) if is_open else line.rfind('"') + 1
    following = (" " + records[later] for later in range(index + 1, len(records)))
    reader = csv.reader(
        chain([line[:end]], following), delimiter=separator, skipinitialspace=True, strict=True
    )
    try:
        fields = next(reader)
    except csv.Error as error:
        cause = "A quotation mark is not closed, or text follows its end."
        raise InvalidInput(
            Fault(cause, "Remove the mark, or quote the whole cell.", line=index + 1)
        ) from error
    record = "\t".join([field.replace("\t", " ") for field in fields]) + line[end:].replace(separator, "\t")
    records[index : index + reader.line_num] = [record] + [""] * (reader.line_num - 1)


def _without_empty_columns(texts: list[str]) -> list[str]:
    """Drop a margin to the left of the table, and columns that are empty from top to bottom, name and all."""
    rows = [text for text in texts[:LINES_ABOVE_TABLE] if "\t" in text.strip()]
    if margin := min((len(text) - len(text.lstrip("\t")) for text in rows), default=0):
        texts = [text.removeprefix("\t" * margin) for text in texts]
    empty = {position for position, field in enumerate(texts[-1].rstrip().split("\t")) if not field}
    for text in texts:
        if not empty:
            return texts
        empty.difference_update(position for position, field in enumerate(text.split("\t")) if field)
    return ["\t".join(f for p, f in enumerate(text.split("\t")) if p not in empty) for text in texts]
