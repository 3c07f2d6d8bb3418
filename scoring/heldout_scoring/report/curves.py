"""The points of precision-recall, ROC and calibration curves."""

import numpy as np

from heldout_scoring.table import Floats

POINTS = 2_000
BINS = 10


def _counts(labels: Floats, certainties: Floats) -> tuple[Floats, Floats]:
    """True and all positive calls at each threshold, from none. Equal certainties are one step."""
    _, places, sizes = np.unique(-certainties, return_inverse=True, return_counts=True)
    return np.r_[0.0, np.bincount(places, labels).cumsum()], np.r_[0.0, sizes.cumsum()]


def _thinned(x: Floats, y: Floats) -> tuple[Floats, Floats]:
    """The points that lie in another square of a fine grid than the point before them."""
    squares = np.round(np.stack([x, y]) * POINTS / 2)
    kept = np.r_[True, np.diff(squares[:, :-1]).any(axis=0), True]
    return x[kept], y[kept]


def precision_recall(labels: Floats, certainties: Floats) -> tuple[Floats, Floats]:
    """Recall and precision, interpolated as in the `aupr` metric, so that the area drawn is the score."""
    true, called = _counts(labels, certainties)
    between = np.union1d(called[1:], np.geomspace(called[1], called[-1], POINTS))
    found = np.interp(between, called, true)
    precision = found / between
    return _thinned(np.r_[0, found / true[-1]], np.r_[precision[0], precision])


def roc(labels: Floats, certainties: Floats) -> tuple[Floats, Floats]:
    true, called = _counts(labels, certainties)
    return _thinned((called - true) / (called[-1] - true[-1]), true / true[-1])


def calibration(labels: Floats, certainties: Floats) -> tuple[Floats, Floats, Floats]:
    """For each tenth of the range that holds any cell: mean certainty, share of positives and size."""
    bins = np.clip((certainties * BINS).astype(int), 0, BINS - 1)
    sizes = np.bincount(bins).astype(np.float64)
    used = sizes > 0
    return (
        np.bincount(bins, certainties)[used] / sizes[used],
        np.bincount(bins, labels)[used] / sizes[used],
        sizes[used],
    )
