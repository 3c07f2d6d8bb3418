"""Ids: cleaning them, matching them to the expected ones, and telling what a spreadsheet did to them."""

import re
import unicodedata
from collections import Counter
from collections.abc import Iterable, Sequence
from functools import cached_property
from itertools import repeat

import numpy as np
from numpy.typing import NDArray

from heldout_scoring.errors import Fault
from heldout_scoring.reading.faults import short
from heldout_scoring.reading.numbers import is_number
from heldout_scoring.writing import plain_text

Positions = NDArray[np.intp]

UNKNOWN = -1
KEEP_AS_TEXT = "Restore the ids, and format their cells as text before pasting or importing them."

_MONTH = "(?:jan|feb|m[aä]r|mrz|apr|ma[iy]|jun|jul|aug|sep|o[ck]t|nov|de[cz])"
_DATE = re.compile(
    rf"\d\d?[-. /]+{_MONTH}(?:[-. /]\d{{2,4}})?|{_MONTH}[-. ]\d\d"
    r"|\d{4}-\d\d-\d\d(?:[T ]00:00:00)?|\d\d?([/.])\d\d?\1(?:19|20)?\d\d",
    re.IGNORECASE,
)
# How a spreadsheet stores a date of this century: as a count of days.
_DATE_SERIAL = re.compile(r"[34]\d{4}")


def clean_id(field: str) -> str:
    name = field.strip()
    return plain_text(name) if "'" in name else name


def is_date(name: str) -> bool:
    # Genes such as OCT-11 and DEC-10 are written in capitals; a spreadsheet's months are not.
    return _DATE.fullmatch(name) is not None and not (name[0].isalpha() and name[:3].isupper())


def date_fault(name: str, axis: str, line: int) -> Fault:
    cause = (
        f"The {axis} id {short(name)} is a date: spreadsheets turn ids such as MARCH1 and SEPT2 into dates."
    )
    return Fault(cause, KEEP_AS_TEXT, line=line)


class ExpectedIds:
    """The ids of one axis of a template. Letter case and spacing count only where they tell two apart."""

    def __init__(self, names: tuple[str, ...]) -> None:
        self.names = names
        self._exact = dict(zip(names, range(len(names)), strict=True))

    @cached_property
    def _loose(self) -> dict[str, int]:
        keys = list(map(_loose_key, self.names))
        loose = dict(zip(keys, range(len(keys)), strict=True))
        if len(loose) < len(keys):
            loose.update({key: UNKNOWN for key, count in Counter(keys).items() if count > 1})
        return loose

    def __contains__(self, field: str) -> bool:
        return bool(field) and self._position(clean_id(field)) != UNKNOWN

    def _position(self, name: str) -> int:
        position = self._exact.get(name)
        return self._loose.get(_loose_key(name), UNKNOWN) if position is None else position

    def positions(self, names: Sequence[str]) -> Positions:
        """Where each name stands in the template, or UNKNOWN."""
        if tuple(names) == self.names:
            return np.arange(len(names))
        positions = np.fromiter(map(self._exact.get, names, repeat(UNKNOWN)), np.intp, len(names))
        inexact = np.flatnonzero(positions == UNKNOWN).tolist()
        positions[inexact] = [self._position(names[index]) for index in inexact]
        return positions


def missing_id_remedy(missing: str, unknown: Iterable[str]) -> str | None:
    """Names the file's id that was probably meant, if one of the usual accidents explains the difference."""
    for name in unknown:
        if _same_number(missing, name):
            return f"The file has {short(name)}, as if the id was saved as a number. {KEEP_AS_TEXT}"
        if _letters(missing) and _letters(name) in (_letters(missing), "x" + _letters(missing)):
            return (
                f"The file has {short(name)}: spell it as the template does (in R, set check.names = FALSE)."
            )
        if _DATE_SERIAL.fullmatch(name) and re.match(_MONTH, missing, re.IGNORECASE):
            return f"The file has {name}, which is how a spreadsheet stores a date. {KEEP_AS_TEXT}"
    return None


def _same_number(first: str, second: str) -> bool:
    try:
        return is_number(first) and float(first) == float(second)
    except ValueError:
        return False


def _letters(name: str) -> str:
    return "".join(filter(str.isalnum, name[:200].casefold()))


def _loose_key(name: str) -> str:
    if name.isascii() and " " not in name:
        return name.lower()
    return " ".join(unicodedata.normalize("NFC", name).casefold().split())
