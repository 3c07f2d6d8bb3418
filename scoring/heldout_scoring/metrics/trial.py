"""A gold and a prediction as plain matrices, with the preparation that several metrics and draws share."""

from dataclasses import dataclass, field
from functools import cached_property
from weakref import WeakKeyDictionary

import numpy as np

from heldout_scoring.metrics.moments import RowSums
from heldout_scoring.rowwise import center_rows, scorable_rows
from heldout_scoring.sampling.draws import Draws, Integers
from heldout_scoring.table import Floats, Mask


@dataclass(frozen=True, eq=False)
class Truth:
    """A gold whose columns are the resampling units. NaN cells are not scored."""

    values: Floats
    min_observed: int = 3
    # True when the units are the table's rows.
    transposed: bool = False
    # The gold's own sums by row are the same for every entry.
    row_sums: WeakKeyDictionary[Draws, RowSums] = field(default_factory=WeakKeyDictionary)

    @cached_property
    def observed(self) -> Mask:
        return ~np.isnan(self.values)

    @cached_property
    def filled(self) -> Floats:
        return np.where(self.observed, self.values, 0.0)

    @cached_property
    def centered(self) -> Floats:
        return np.where(self.observed, _center(self.values, self.observed), 0.0)

    @cached_property
    def scorable(self) -> Mask:
        """The observed cells of the rows that the `row_*` metrics score."""
        return self.observed & scorable_rows(self.values, self.min_observed)[:, None]

    @cached_property
    def row_centered(self) -> Floats:
        return np.where(self.scorable, center_rows(self.values, self.observed), 0.0)

    @cached_property
    def levels(self) -> Integers:
        """Each cell's place among the distinct values, from 1 for the highest; 0 where not observed."""
        return _levels(self.filled) * self.observed


@dataclass(frozen=True, eq=False)
class Trial:
    """A finite prediction, laid out like its truth."""

    truth: Truth
    values: Floats

    @cached_property
    def centered(self) -> Floats:
        return _center(self.values, self.truth.observed)

    @cached_property
    def row_centered(self) -> Floats:
        return np.where(
            self.truth.scorable.any(axis=1, keepdims=True), center_rows(self.values, self.truth.observed), 0
        )

    @cached_property
    def levels(self) -> Integers:
        return _levels(self.values)


def _center(values: Floats, observed: Mask) -> Floats:
    """As `center_rows`, for the matrix as a whole. The median of a sample serves as well."""
    known = values[observed]
    sample = np.sort(known[:: 1 + known.size // 1000])
    return (values - sample[sample.size // 2]) / (np.ptp(known) or 1.0)


def _levels(values: Floats) -> Integers:
    # Sorting is far quicker than argsort, so carry each cell's index in the last bits of its value, and let
    # a second sort, of nearly sorted data, settle the few cells that differ only in those bits.
    flat = values.ravel()
    last_bits = (1 << flat.size.bit_length()) - 1
    tagged = flat.view(np.int64) & ~last_bits | np.arange(flat.size)
    order = np.sort(tagged.view(np.float64)).view(np.int64) & last_bits
    rising = flat.take(order)
    if (rising[1:] < rising[:-1]).any():
        settled = np.argsort(rising, kind="stable")
        order, rising = order.take(settled), rising.take(settled)
    below = np.cumsum(np.concatenate([[False], rising[1:] != rising[:-1]]))
    levels = np.empty_like(order)
    levels[order] = below[-1] + 1 - below
    return levels.reshape(values.shape)
