"""The proteomics baselines by name. scikit-learn is loaded only when one runs."""

from functools import partial

from heldout_baselines.method import Files, Method, Progress
from heldout_baselines.proteomics.catalogue import DESCRIPTIONS
from heldout_scoring.table import Table


def _predict(name: str, files: Files, seed: int, progress: Progress) -> Table:
    from heldout_baselines.proteomics.run import run

    return run(name, files, seed, progress).prediction


METHODS = {
    name: Method(name, "regression", description, partial(_predict, name))
    for name, description in DESCRIPTIONS.items()
}
