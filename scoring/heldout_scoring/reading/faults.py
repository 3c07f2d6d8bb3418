"""Faults gathered into one refusal of a readable length."""

from collections.abc import Iterable, Sequence
from itertools import islice

from heldout_scoring.errors import Fault, InvalidInput
from heldout_scoring.table import spoken

FAULTS_PER_KIND = 10
NAMES_PER_MESSAGE = 5
LONGEST_QUOTATION = 60


class Faults:
    """Each kind is capped on its own, so that a thousand blanks do not hide one missing row."""

    def __init__(self) -> None:
        self._found: list[Fault] = []

    def add(self, fault: Fault) -> None:
        self._found.append(fault)

    def add_kind(self, kind: str, count: int, faults: Iterable[Fault]) -> None:
        self._found.extend(islice(faults, FAULTS_PER_KIND))
        if count > FAULTS_PER_KIND:
            self.add(Fault(f"In all, the file has {count:,} {kind}."))

    def raise_any(self) -> None:
        if self._found:
            raise InvalidInput(*self._found)


def short(text: str) -> str:
    """Text from the file, fit for a message: of bounded length, and with no control codes for a terminal."""
    shown = "".join(
        letter if letter.isprintable() else " " if letter.isspace() else "?"
        for letter in spoken(text[:LONGEST_QUOTATION])
    )
    return f"{shown}..." if len(text) > LONGEST_QUOTATION else shown


def some(names: Sequence[str]) -> str:
    more = len(names) - NAMES_PER_MESSAGE
    shown = ", ".join(short(name) or "(blank)" for name in names[:NAMES_PER_MESSAGE])
    return f"{shown} and {more:,} more" if more > 0 else shown


def counted(count: int, noun: str) -> str:
    return f"1 {noun}" if count == 1 else f"{count:,} {noun}s"
