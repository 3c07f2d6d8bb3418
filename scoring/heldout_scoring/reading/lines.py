"""From text in any dialect to lines of unquoted, tab-separated fields.

Lines stay whole strings: splitting a million cells in Python would take longer than parsing them.
"""

import csv
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import chain
from typing import TypeVar

from heldout_scoring.errors import Fault, InvalidInput
from heldout_scoring.reading.limits import Limits

Item = TypeVar("Item")

# Where a line holds several, the earlier one separates: `a;0,5` has a decimal comma, `a, 0.5` padding.
SEPARATORS = "\t;|, "
# Row numbers and the two ids of a (row, column, value) list.
MOST_ID_FIELDS = 3
LINES_ABOVE_TABLE = 100
SNIFFED_LETTERS = 200

_VALUE_LETTERS = SEPARATORS + '0123456789.+-eE"NAna'
_SPACED_DECIMAL_COMMA = re.compile(r'\d,\d[-+\deE]* +[-\dN]|" +-?\d+,\d')
_FILLED = re.compile(r"\S")


@dataclass(frozen=True)
class Lines:
    """The lines that hold something, and their numbers in the file."""

    texts: list[str]
    numbers: list[int]
    separator: str

    def after(self, count: int) -> "Lines":
        return Lines(self.texts[count:], self.numbers[count:], self.separator)


def split_lines(text: str, limits: Limits) -> Lines:
    if "\r" in text:
        text = text.replace("\r\n", "\n").replace("\r", "\n")
    # Counting takes time, and a cell takes at least one letter.
    may_be_too_large = len(text) > limits.max_cells
    if may_be_too_large:
        limits.check_cells(text.count("\n") - LINES_ABOVE_TABLE, "The file")
    raw = text.rstrip("\x1a").split("\n")
    separator = _find_separator(raw)
    if separator == " ":
        raw = [_single_spaced(line) for line in raw]
    if may_be_too_large:
        values = [max(line.count(separator) + 1 - MOST_ID_FIELDS, 0) for line in raw]
        # The widest line stands for the header.
        limits.check_cells(max(sum(values) - max(values), max(values)))
    texts, numbers = [], []
    for number, line in _tab_separated(raw, separator):
        if _FILLED.search(line) and not (line[0] == "#" and "\t" not in line.rstrip() and texts):
            texts.append(line)
            numbers.append(number)
    if not texts:
        raise InvalidInput(Fault("The file is empty.", "Check that the table was saved in it."))
    return Lines(_without_margin(texts), numbers, separator)


def spread(items: Sequence[Item], count: int) -> Sequence[Item]:
    """At most `count` items, evenly spaced."""
    return items[:: len(items) // count + 1]


def _find_separator(raw: list[str]) -> str:
    """Sniff the values of one typical line: titles, ids and faulty rows all mislead a sniffer."""
    filled = [line for line in raw if _FILLED.search(line) and line[0] != "#"] or raw
    lines = [line[-SNIFFED_LETTERS:].rstrip(" ") for line in spread(filled[len(filled) // 2 :], 15)]
    ends = [line[len(line.rstrip(_VALUE_LETTERS)) :] for line in lines]
    samples = [sample for sample in ends if set(sample) & set(SEPARATORS)] or lines
    sample = sorted(samples, key=len)[len(samples) // 2]
    sniffer = csv.Sniffer()
    sniffer.preferred = list(SEPARATORS)
    candidates = SEPARATORS.replace(",", "") if _SPACED_DECIMAL_COMMA.search(sample) else SEPARATORS
    # The space, last in preference, makes a line without any separator a line of one field.
    return sniffer.sniff(sample.replace('"', "") + " ", candidates).delimiter


def _single_spaced(line: str) -> str:
    while "  " in line:
        line = line.replace("  ", " ")
    return line.strip()


def _tab_separated(raw: list[str], separator: str) -> Iterator[tuple[int, str]]:
    numbered = enumerate(raw, start=1)
    for number, line in numbered:
        if '"' not in line or (line[0] == "#" and line.count('"') % 2):
            yield number, line.replace(separator, "\t")
            continue
        # Usually only the ids are quoted, so the parser can stop at the last quote.
        end = len(line) if line.count('"') % 2 else line.rfind('"') + 1
        continued = chain([line[:end]], (" " + following for _, following in numbered))
        try:
            fields = next(csv.reader(continued, delimiter=separator, skipinitialspace=True, strict=True))
        except csv.Error as error:
            cause = "A quotation mark is not closed, or text follows its end."
            raise InvalidInput(
                Fault(cause, "Remove the mark, or quote the whole cell.", line=number)
            ) from error
        head = "\t".join([field.replace("\t", " ") for field in fields])
        yield number, head + line[end:].replace(separator, "\t")


def _without_margin(texts: list[str]) -> list[str]:
    """Drop the empty columns to the left of a table that does not start in column A."""
    margin = min(len(text) - len(text.lstrip("\t")) for text in spread(texts[len(texts) // 2 :], 50))
    return [text.removeprefix("\t" * margin) for text in texts] if margin else texts
