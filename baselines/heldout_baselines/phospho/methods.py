"""The phosphorylation baselines by name. scikit-learn and torch are loaded only when one runs."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import TYPE_CHECKING, Any

from heldout_baselines.method import Files, Method, Progress
from heldout_baselines.phospho.defaults import DESCRIPTIONS, THRESHOLD
from heldout_baselines.phospho.study import Study, read_study
from heldout_scoring.table import Table

if TYPE_CHECKING:
    from heldout_baselines.phospho.translators import Translator


def build(
    name: str,
    seed: int = 0,
    *,
    threshold: float = THRESHOLD,
    progress: Progress | None = None,
    **settings: Any,
) -> "Translator":
    """The named estimator, not yet fitted. Only the network is slow enough to report its progress."""
    from heldout_baselines.phospho.correlated import Correlated
    from heldout_baselines.phospho.ensemble import Ensemble
    from heldout_baselines.phospho.lvq import GMLVQ, LVQ1
    from heldout_baselines.phospho.network import pipeline
    from heldout_baselines.phospho.translators import AMG, Naive, Prototypes

    makers: dict[str, Callable[..., Translator]] = {
        "naive": Naive,
        "lvq": partial(Prototypes, LVQ1(random_state=seed)),
        "amg": partial(AMG, random_state=seed),
        "gmlvq": partial(Prototypes, GMLVQ()),
        "correlated": Correlated,
        "network": partial(pipeline, seed=seed, progress=progress),
        "ensemble": partial(Ensemble, random_state=seed),
    }
    return makers[name](threshold=threshold, **settings)


def predict(translator: "Translator", study: Study) -> Table:
    """Fit on the training stimuli, and give the certainties for the test stimuli."""
    certainties = translator.fit(study.source, study.target).predict(study.test)
    return replace(study.test.as_table(certainties), notices=study.notices)


def _method(name: str) -> Method:
    def run(files: Files, seed: int, progress: Progress, threshold: float = THRESHOLD) -> Table:
        # scikit-learn's seeds have 32 bits.
        translator = build(name, seed % 2**32, threshold=threshold, progress=progress)
        prediction = predict(translator, read_study(files))
        progress(1.0)
        return prediction

    return Method(name, "certainty", DESCRIPTIONS[name], run)


METHODS = {name: _method(name) for name in DESCRIPTIONS}
