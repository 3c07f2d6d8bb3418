"""Gene expression, reduced to the few features that a few dozen stimuli can support."""

from typing import Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator, TransformerMixin
from sklearn.decomposition import PCA
from sklearn.utils.validation import check_is_fitted, validate_data

from heldout_baselines.phospho.defaults import EXPRESSION_FACTORS
from heldout_baselines.phospho.responses import Responses
from heldout_scoring.errors import InvalidInput
from heldout_scoring.table import Floats


class ExpressionFactors(TransformerMixin, BaseEstimator):
    """The leading principal components of the most variable genes."""

    def __init__(self, factors: int = EXPRESSION_FACTORS, genes: int = 1000) -> None:
        self.factors = factors
        self.genes = genes

    def fit(self, X: ArrayLike, y: None = None) -> Self:
        changes = validate_data(self, X, dtype=np.float64, ensure_min_samples=2)
        self.genes_ = np.argsort(-changes.var(axis=0), kind="stable")[: self.genes]
        factors = min(self.factors, len(changes) - 1, len(self.genes_))
        self.pca_ = PCA(factors, svd_solver="full").fit(changes[:, self.genes_])
        return self

    def transform(self, X: ArrayLike) -> Floats:
        check_is_fitted(self)
        return self.pca_.transform(validate_data(self, X, dtype=np.float64, reset=False)[:, self.genes_])


def expression_of(source: Responses) -> Floats:
    if source.expression is None:
        raise InvalidInput("This method needs the source species' gene expression.")
    return source.expression
