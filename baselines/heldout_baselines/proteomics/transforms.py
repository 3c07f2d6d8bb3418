"""The changes of scale that Ardigen's ensemble varies, each followed by standardisation."""

from typing import Literal

import numpy as np

from heldout_baselines.proteomics.samples import Samples, Scaler
from heldout_scoring.table import Floats

Transformation = Literal["none", "log_features", "exp_targets"]

# Keeps 2^Y above 0 for targets that are not on a log scale.
_LOWEST_EXPONENT = -200


class Rescaling:
    """`log_features` is X -> log(X + B), where B puts a feature's least value one standard deviation above 0.

    `exp_targets` is Y -> 2^Y. Its predictions are cut to the training range, so that they have a logarithm.
    """

    def __init__(self, samples: Samples, transformation: Transformation) -> None:
        self.transformation = transformation
        self._raw = Scaler.fit(samples.features)
        self._least_feature = self._raw.apply(samples.features).min(axis=1, keepdims=True)
        self._top_target = np.nan_to_num(np.fmax.reduce(samples.targets, axis=1, keepdims=True))
        targets = self._targets(samples.targets)
        self._least_target = np.nan_to_num(np.fmin.reduce(targets, axis=1, keepdims=True), nan=1)
        self.feature_scaler = Scaler.fit(self._features(samples.features))
        self._target_scaler = Scaler.fit(targets)

    def apply(self, samples: Samples) -> Samples:
        targets = self._target_scaler.apply(self._targets(samples.targets))
        targets[np.isnan(samples.targets)] = np.nan
        return Samples(self.features(samples.features), targets, samples.layout)

    def features(self, features: Floats) -> Floats:
        return self.feature_scaler.apply(self._features(features))

    def abundances(self, predictions: Floats) -> Floats:
        values = self._target_scaler.undo(predictions)
        if self.transformation == "exp_targets":
            return np.log2(np.clip(values, self._least_target, 1)) + self._top_target
        return values

    def _features(self, features: Floats) -> Floats:
        if self.transformation == "log_features":
            return np.log1p(np.maximum(self._raw.apply(features) - self._least_feature, 0))
        return features

    def _targets(self, targets: Floats) -> Floats:
        if self.transformation == "exp_targets":
            return np.exp2(np.maximum(targets - self._top_target, _LOWEST_EXPONENT))
        return targets
