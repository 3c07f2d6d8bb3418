"""The two ways to redraw a test set. Both act on matrices whose columns are the resampling units.

`Weights` repeats units (the bootstrap; weight 1 everywhere is the test set itself). `Shuffles` pairs the
gold's units with other units of the prediction (the permutation test).
"""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np
from numpy.typing import NDArray

from heldout_scoring.table import Floats

Integers = NDArray[np.intp]

# Working arrays of about this many numbers stay in the processor's cache.
BLOCK = 1 << 15


def blocks(length: int, width: int, budget: int = BLOCK) -> Iterator[slice]:
    """Cut range(length) into slices that hold about `budget` numbers, at `width` numbers each."""
    step = max(1, budget // max(1, width))
    return (slice(start, min(start + step, length)) for start in range(0, length, step))


@dataclass(frozen=True, eq=False)
class Weights:
    """`counts[u, d]` is how often unit u occurs in draw d."""

    counts: Floats

    @classmethod
    def once(cls, units: int) -> Self:
        return cls(np.ones((units, 1)))

    def __len__(self) -> int:
        return self.counts.shape[1]

    @cached_property
    def single(self) -> NDArray[np.float32]:
        return self.counts.astype(np.float32)

    def stacks(self, gold: NDArray, prediction: NDArray) -> Iterator[tuple[NDArray, NDArray]]:
        """The drawn matrices themselves, a few draws at a time, as (draw, row, unit) arrays."""
        if len(self) == 1 and (self.counts == 1).all():
            yield gold[None], prediction[None]
            return
        equal_sizes = np.ptp(self.counts.sum(axis=0)) == 0
        for part in blocks(len(self), gold.size, BLOCK if equal_sizes else 1):
            counts = self.counts[:, part].T.astype(np.intp)
            units = np.repeat(np.indices(counts.shape)[1], counts.ravel()).reshape(len(counts), -1)
            yield gold[:, units].swapaxes(0, 1), prediction[:, units].swapaxes(0, 1)


@dataclass(frozen=True, eq=False)
class Shuffles:
    """Every pairing of a few orders of the gold with a few orders of the prediction.

    k orders a side give k * k shuffles, whose sums are one matrix product. The first order on each side
    is the original, so shuffle 0 is the test set itself. For a prediction without skill it is exchangeable
    with all the others, which makes the test exact.
    """

    gold_orders: Integers
    prediction_orders: Integers

    @classmethod
    def draw(cls, units: int, side: int, rng: np.random.Generator) -> Self:
        orders = np.tile(np.arange(units), (2, side, 1))
        rng.permuted(orders[:, 1:], axis=2, out=orders[:, 1:])
        return cls(orders[0], orders[1])

    def __len__(self) -> int:
        return len(self.gold_orders) * len(self.prediction_orders)

    def partners(self, units: Integers, width: int) -> Iterator[Integers]:
        """The prediction unit that meets each of these gold units, as (shuffle, unit) arrays."""
        side = len(self.prediction_orders)
        for gold_part in blocks(len(self.gold_orders), width * side):
            orders = self.gold_orders[gold_part]
            places = np.empty_like(orders)
            np.put_along_axis(places, orders, np.arange(orders.shape[1]), axis=1)
            for part in blocks(side, width):
                met = self.prediction_orders[part].take(places[:, units], axis=1)
                yield met.swapaxes(0, 1).reshape(-1, len(units))

    def stacks(self, gold: NDArray, prediction: NDArray) -> Iterator[tuple[NDArray, NDArray]]:
        for met in self.partners(np.arange(gold.shape[1]), gold.size):
            yield np.broadcast_to(gold, (len(met), *gold.shape)), prediction[:, met].swapaxes(0, 1)


Draws = Weights | Shuffles
