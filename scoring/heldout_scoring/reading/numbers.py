"""From the text of cells to numbers."""

import re
import struct
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import orjson

from heldout_scoring.errors import Fault, InvalidInput
from heldout_scoring.table import Floats

CELLS_PER_BLOCK = 4000
MISSING = frozenset({"", "na", "n/a", "nan", "#n/a", "<na>", "null", "none"})
TRUTH = {"true": 1.0, "false": 0.0}
INFINITIES = frozenset(sign + word for sign in ("", "+", "-") for word in ("inf", "infinity"))

# Parsed between the lines, where it shows that each had the right length. No usable value is this large.
_END_OF_LINE = 1e222
_VALUE_WORDS = MISSING | INFINITIES | TRUTH.keys()
_NUMBER = re.compile(r"[-+−]?(?:\d++[.,]?\d*+|[.,]\d++)(?:[eE][-+−]?\d++)?", re.ASCII)
# A comma that cannot be a thousands separator.
_DECIMAL_COMMA = re.compile(r",(?:(?!\d{3}(?![\deE]))|(?<!\d,)|(?<=(?<!\d)0,)|(?<=\d{4},))")


@dataclass(frozen=True)
class Numbers:
    """NaN marks an empty cell, and infinity any cell that holds something other than a finite number."""

    values: Floats
    # The number of values on each line that has too few or too many. Such a line is left as zeros.
    ragged: dict[int, int]


def is_number(field: str) -> bool:
    return _NUMBER.fullmatch(field) is not None


def is_value(field: str) -> bool:
    return is_number(field) or field.lower() in _VALUE_WORDS


def parse_numbers(texts: list[str | None], width: int, decimal_comma: bool) -> Numbers:
    """Each text holds a line's values, or is None if the line ends with its id."""
    numbers = Numbers(np.empty((len(texts), width)), {})
    step = CELLS_PER_BLOCK // width + 1
    for start in range(0, len(texts), step):
        block = texts[start : start + step]
        if decimal_comma:
            block = [text and text.replace(".", "?").replace(",", ".") for text in block]
        # Three ways, each slower and more forgiving than the last, so that one odd cell slows only its block.
        values = _parse_plain(block, width)
        if values is None:
            tidy = [_tidy(text, width, start + i, numbers.ragged) for i, text in enumerate(block)]
            values = _parse_plain(tidy, width)
            if values is None:
                values = np.array([[_parse_cell(cell) for cell in text.split("\t")] for text in tidy])
        numbers.values[start : start + step] = values
    return numbers


def has_decimal_commas(texts: list[str | None], line_numbers: list[int], separator: str) -> bool:
    """Where a file has both marks, cells with the rarer one become faults."""
    commas = [i for i, text in enumerate(texts) if text and "," in text]
    if not commas:
        return False
    if points := sum(text.count(".") for text in texts if text and "." in text):
        return points < sum(text.count(",") for text in texts if text)
    if separator == ";" or any(_DECIMAL_COMMA.search(texts[i] or "") for i in commas):
        return True
    cell = next(cell.strip() for cell in (texts[commas[0]] or "").split("\t") if "," in cell)
    if not is_number(cell):
        return False
    cause = f"{cell} could mean {cell.replace(',', '.')} or {cell.replace(',', '')}."
    remedy = "Write numbers with a decimal point and no thousands separator."
    raise InvalidInput(Fault(cause, remedy, line=line_numbers[commas[0]]))


def _parse_plain(block: Sequence[str | None], width: int) -> Floats | None:
    """Parse the lines as one JSON array, which is as exact as `float` and far faster than `np.loadtxt`."""
    text = f"\t{_END_OF_LINE}\t".join([line or "" for line in block])
    if "," in text or '"' in text:
        return None
    text = text.replace("\t", ",")
    if "N" in text:
        text = text.replace("NA", "null").replace("NaN", "null")
    try:
        cells = orjson.loads(f"[{text},{_END_OF_LINE}]")
        # struct is faster than NumPy, but has no NaN for null.
        flat = np.array(cells, float) if "n" in text else np.frombuffer(struct.pack(f"{len(cells)}d", *cells))
        values = flat.reshape(len(block), width + 1)
    except (ValueError, TypeError, struct.error):
        return None
    return values[:, :-1] if np.all(values[:, -1] == _END_OF_LINE) else None


def _tidy(text: str | None, width: int, index: int, ragged: dict[int, int]) -> str:
    """Exactly `width` fields, with the usual marks of an empty cell as `null`."""
    found = 0 if text is None else text.count("\t") + 1
    if text is not None and found > width:
        text = text.rstrip()
        found = max(text.count("\t") + 1, width)
        text += "\t" * (found - 1 - text.count("\t"))
    if text is None or found != width:
        ragged[index] = found
        return "\t".join("0" * width)
    # Twice, because neighbouring blanks share a tab.
    filled = f"\t{text}\t".replace("\t\t", "\tnull\t").replace("\t\t", "\tnull\t")
    return filled[1:-1].replace("nan", "null")


def _parse_cell(cell: str) -> float:
    cell = cell.strip()
    if is_number(cell) and "," not in cell:
        return float(cell.replace("−", "-"))
    return np.nan if cell.lower() in MISSING else TRUTH.get(cell.lower(), np.inf)
