"""Slow, obvious versions of every metric, on scikit-learn and SciPy."""

import numpy as np
from scipy import integrate, stats
from sklearn import metrics

from heldout_scoring.table import Table


def table(values):
    values = np.asarray(values, dtype=float)
    values = values.reshape(len(values), -1)
    rows, columns = values.shape
    return Table(tuple(f"r{i:05}" for i in range(rows)), tuple(f"c{j:04}" for j in range(columns)), values)


def aupr(y, x):
    """Integrate precision numerically, with true calls rising in a straight line within each step."""
    area, t0, n0 = 0.0, 0, 0
    for level in sorted(set(x), reverse=True):
        t1, n1 = y[x >= level].sum(), (x >= level).sum()
        if t1 > t0:
            called_per_true = (n1 - n0) / (t1 - t0)
            area += integrate.quad(
                lambda t, t0, n0, rate: t / (n0 + (t - t0) * rate), t0, t1, args=(t0, n0, called_per_true)
            )[0]
        t0, n0 = t1, n1
    return area / y.sum()


def aupr_trapezoid(y, x):
    precision, recall, _ = metrics.precision_recall_curve(y, x)
    return metrics.auc(recall, precision)


def pearson(y, x):
    return 0.0 if np.ptp(x) == 0 or np.ptp(y) == 0 else stats.pearsonr(y - y[0], x - x[0]).statistic


POOLED = {
    "aupr": aupr,
    "aupr_trapezoid": aupr_trapezoid,
    "average_precision": metrics.average_precision_score,
    "auroc": metrics.roc_auc_score,
    "pcc": lambda y, x: (1 + pearson(y, x)) / 2,
    "bac": lambda y, x: metrics.balanced_accuracy_score(y, x >= 0.5),
    "pearson": pearson,
    "spearman": lambda y, x: pearson(stats.rankdata(y), stats.rankdata(x)),
    "rmse": metrics.root_mean_squared_error,
}
USUAL = {
    "certainty": ["aupr", "pcc", "bac", "auroc", "aupr_trapezoid", "average_precision"],
    "regression": ["row_pearson", "row_nrmse", "pearson", "spearman", "rmse"],
}
PER_ROW = {"row_pearson": pearson, "row_nrmse": lambda y, x: POOLED["rmse"](y, x) / np.ptp(y)}


def is_scorable(row):
    known = row[~np.isnan(row)]
    return len(known) >= 3 and np.ptp(known) > 0


def score(name, gold, prediction):
    observed = ~np.isnan(gold)
    if name in POOLED:
        return POOLED[name](gold[observed], prediction[observed])
    rows = zip(gold, prediction, observed, strict=True)
    values = [PER_ROW[name](y[known], x[known]) for y, x, known in rows if is_scorable(y)]
    return np.mean(values) if values else np.nan
