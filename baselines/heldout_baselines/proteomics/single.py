"""The challenge's one-variable baseline."""

from dataclasses import dataclass

import numpy as np

from heldout_baselines.method import Progress
from heldout_baselines.proteomics.estimator import AbundanceRegressor
from heldout_baselines.proteomics.layout import ABSENT
from heldout_baselines.proteomics.linear import SparseLinear
from heldout_baselines.proteomics.samples import Samples, Scaler
from heldout_baselines.proteomics.search import FeatureSearch
from heldout_scoring.table import Floats


@dataclass(frozen=True, eq=False)
class ScaledLinear:
    scaler: Scaler
    linear: SparseLinear

    def predict(self, features: Floats) -> Floats:
        return self.linear.predict(self.scaler.apply(features))


class SingleVariable(AbundanceRegressor):
    """A line on the target's own mRNA (for a site, its parent protein), else on the most correlated feature."""

    def _learn(self, samples: Samples, second: Samples | None, seed: int, progress: Progress) -> ScaledLinear:
        scaler = Scaler.fit(samples.features)
        features, own = scaler.apply(samples.features), samples.layout.own
        chosen = scaler.varying(own.get("protein", own.get("mrna", np.full(len(samples.targets), ABSENT))))
        lacking = np.flatnonzero(chosen == ABSENT)
        chosen[lacking] = FeatureSearch(features).best(samples.targets[lacking], chosen[lacking, None])
        return ScaledLinear(scaler, SparseLinear.fit(features, samples.targets, chosen[:, None]))
