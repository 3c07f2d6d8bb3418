"""A matrix of numbers with text ids, and the shape that a prediction must fill."""

import io
import json
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import NDArray

from heldout_scoring.errors import Fault, InvalidInput

Floats = NDArray[np.float64]
Mask = NDArray[np.bool_]


@dataclass(frozen=True, eq=False)
class Table:
    """`values[i, j]` belongs to `rows[i]` and `columns[j]`; NaN marks an empty cell."""

    rows: tuple[str, ...]
    columns: tuple[str, ...]
    values: Floats
    # Only for a (row, column, value) list that leaves cells out, such as a network's diagonal.
    listed: Mask | None = None
    # What the reader did that its user may want to know.
    notices: tuple[str, ...] = ()

    def select(self, rows: Sequence[str], columns: Sequence[str]) -> "Table":
        """The given rows and columns, in the given order."""
        if tuple(rows) == self.rows and tuple(columns) == self.columns:
            return self
        cells = np.ix_(_positions(self.rows, rows, "row"), _positions(self.columns, columns, "column"))
        listed = None if self.listed is None else self.listed[cells]
        return Table(tuple(rows), tuple(columns), self.values[cells], listed)

    def to_bytes(self) -> bytes:
        """An exact copy for storage: a line of JSON, then NumPy arrays. Equal tables give equal bytes."""
        buffer = io.BytesIO()
        buffer.write(json.dumps([self.rows, self.columns, self.listed is not None]).encode() + b"\n")
        np.save(buffer, np.ascontiguousarray(self.values, dtype=np.float64))
        if self.listed is not None:
            np.save(buffer, np.ascontiguousarray(self.listed))
        return buffer.getvalue()

    @classmethod
    def from_bytes(cls, data: bytes) -> Self:
        buffer = io.BytesIO(data)
        rows, columns, is_list = json.loads(buffer.readline())
        return cls(tuple(rows), tuple(columns), np.load(buffer), np.load(buffer) if is_list else None)


@dataclass(frozen=True, eq=False)
class Template:
    """What a prediction must cover. It says nothing of the gold's values, nor of which are empty."""

    rows: tuple[str, ...]
    columns: tuple[str, ...]
    certainties: bool
    listed: Mask | None = None
    unlisted_zero: bool = False


def _positions(present: Sequence[str], wanted: Sequence[str], axis: str) -> NDArray[np.intp]:
    index = {name: position for position, name in enumerate(present)}
    if absent := [name for name in wanted if name not in index]:
        more = f" and {len(absent) - 5} more" if len(absent) > 5 else ""
        raise InvalidInput(Fault(f"The table has no {axis} {', '.join(absent[:5])}{more}."))
    return np.array([index[name] for name in wanted], dtype=np.intp)
