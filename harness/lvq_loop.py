"""The slow, obvious LVQ that the fast one must agree with."""

import numpy as np
from numpy.typing import NDArray

from heldout_scoring.table import Floats, Mask


def loop_lvq1(
    features: Floats, labels: Mask, training: Mask, presentations: NDArray[np.intp], learning_rate: float
) -> Floats:
    """LVQ1 as the paper states it: one model and one presentation at a time."""
    models = []
    for label, used, shown in zip(labels.tolist(), training, presentations.T.tolist(), strict=True):
        prototypes = [features[used & np.equal(label, active)].mean(axis=0) for active in (False, True)]
        for sample in shown:
            offsets = [features[sample] - prototype for prototype in prototypes]
            winner = int(offsets[1] @ offsets[1] <= offsets[0] @ offsets[0])
            prototypes[winner] += (learning_rate if winner == label[sample] else -learning_rate) * offsets[
                winner
            ]
        models.append(prototypes)
    return np.array(models)
