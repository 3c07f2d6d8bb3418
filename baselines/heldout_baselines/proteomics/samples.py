"""Measurements as the models use them: one row per feature or target, one column per sample."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from heldout_baselines.proteomics.layout import ABSENT, Indices, Layout
from heldout_scoring.table import Floats, Mask

# A spread this small, relative to the mean, is rounding error.
_FLAT = 1e-10


@dataclass(frozen=True, eq=False)
class Samples:
    """NaN marks a value that was not measured."""

    features: Floats
    targets: Floats
    layout: Layout

    def __len__(self) -> int:
        return self.targets.shape[1]

    def take(self, columns: Indices) -> "Samples":
        return Samples(self.features.take(columns, 1), self.targets.take(columns, 1), self.layout)


def mean_where(values: Floats, observed: Mask) -> Floats:
    """The mean along the last axis, which is kept; 0 where nothing was observed."""
    count = np.maximum(observed.sum(axis=-1, keepdims=True), 1)
    return np.where(observed, values, 0).sum(axis=-1, keepdims=True) / count


@dataclass(frozen=True, eq=False)
class Scaler:
    """Mean imputation, then standardisation of each row. A constant row becomes 0."""

    mean: Floats
    spread: Floats

    @classmethod
    def fit(cls, rows: Floats) -> Self:
        observed = ~np.isnan(rows)
        mean = mean_where(rows, observed)
        deviations = np.where(observed, rows - mean, 0)
        spread = np.sqrt(np.einsum("rs,rs->r", deviations, deviations) / rows.shape[1])[:, None]
        return cls(mean, np.where(spread > _FLAT * np.abs(mean), spread, 0))

    def apply(self, rows: Floats) -> Floats:
        scaled = np.subtract(rows, self.mean, order="C")
        scaled /= np.where(self.spread > 0, self.spread, np.inf)
        scaled[np.isnan(scaled)] = 0
        return scaled

    def varying(self, chosen: Indices) -> Indices:
        """A row that never varies is as good as absent."""
        return np.where(self.spread[chosen, 0] > 0, chosen, ABSENT)

    def undo(self, scaled: Floats) -> Floats:
        return scaled * self.spread + self.mean


def standardized(rows: Floats) -> Floats:
    return Scaler.fit(rows).apply(rows)


def gather(features: Floats, chosen: Indices) -> Floats:
    """Each target's chosen rows, as targets by choices by samples. An absent feature is all 0."""
    return features[chosen] * (chosen != ABSENT)[..., None]


def blocks(count: int, size: int) -> list[slice]:
    return [slice(first, first + size) for first in range(0, count, size)]
