"""What is left of a table's rows without their levels and scales."""

import numpy as np

from heldout_scoring.table import Floats, Mask

# Taking the mean out of a shorter row or column would take most of the signal with it.
CENTRED_FROM = 4


def centred(values: Floats, observed: Mask) -> Floats:
    """Each row less its mean, with 0 in unobserved cells. A constant row becomes exactly 0."""
    first = np.take_along_axis(values, observed.argmax(axis=1)[:, None], axis=1)
    shifted = np.where(observed, values - first, 0.0)
    shifted -= shifted.sum(axis=1, keepdims=True) / np.maximum(observed.sum(axis=1, keepdims=True), 1)
    shifted *= observed
    return shifted


def unit_rows(values: Floats) -> Floats:
    lengths = np.sqrt(np.einsum("ij,ij->i", values, values))
    return values / np.where(lengths > 0, lengths, 1)[:, None]


def row_patterns(values: Floats, observed: Mask) -> Floats:
    return unit_rows(centred(values, observed))
