"""The phosphorylation baselines by name. scikit-learn and torch are loaded only when one runs."""

from dataclasses import replace
from typing import TYPE_CHECKING

from heldout_baselines.method import Files, Method, Progress
from heldout_baselines.phospho.defaults import DESCRIPTIONS, THRESHOLD
from heldout_baselines.phospho.study import Study, read_study
from heldout_scoring.table import Table

if TYPE_CHECKING:
    from heldout_baselines.phospho.translators import Translator


def build(
    name: str, seed: int = 0, *, threshold: float = THRESHOLD, progress: Progress | None = None
) -> "Translator":
    """The named estimator, not yet fitted. Only the network is slow enough to report its progress."""
    from heldout_baselines.phospho.correlated import Correlated
    from heldout_baselines.phospho.ensemble import Ensemble
    from heldout_baselines.phospho.lvq import GMLVQ, LVQ1
    from heldout_baselines.phospho.network import Network
    from heldout_baselines.phospho.noisy_network import NoisyNetwork
    from heldout_baselines.phospho.translators import AMG, Naive, Prototypes

    # NumPy's legacy generator, which scikit-learn uses, takes 32 bits.
    seed %= 2**32
    return {
        "naive": Naive(threshold),
        "lvq": Prototypes(LVQ1(random_state=seed), threshold),
        "amg": AMG(threshold=threshold, random_state=seed),
        "gmlvq": Prototypes(GMLVQ(), threshold),
        "correlated": Correlated(threshold=threshold),
        "network": Network(NoisyNetwork(random_state=seed), threshold=threshold, progress=progress),
        "ensemble": Ensemble(threshold=threshold, random_state=seed),
    }[name]


def predict(translator: "Translator", study: Study) -> Table:
    """Fit on the training stimuli, and give the certainties for the test stimuli."""
    certainties = translator.fit(study.source, study.target).predict(study.test)
    return replace(study.test.as_table(certainties), notices=study.notices)


def _method(name: str) -> Method:
    def run(files: Files, seed: int, progress: Progress) -> Table:
        prediction = predict(build(name, seed, progress=progress), read_study(files))
        progress(1.0)
        return prediction

    return Method(name, "certainty", DESCRIPTIONS[name], run)


METHODS = {name: _method(name) for name in DESCRIPTIONS}
