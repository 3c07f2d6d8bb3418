"""The proteomics baselines by name. scikit-learn is loaded only when one runs."""

from collections.abc import Collection
from functools import partial

from heldout_baselines.method import Assignment, Method, Progress
from heldout_baselines.proteomics.catalogue import DESCRIPTIONS
from heldout_baselines.proteomics.layout import LAYERS
from heldout_scoring.table import Table


def _predict(name: str, assignment: Assignment, progress: Progress) -> Table:
    from heldout_baselines.proteomics.run import run

    return run(name, assignment.files, assignment.seed, progress).prediction


def _method(name: str) -> Method:
    roles = ["target", "gene_sets"] if name == "gene-sets" else ["target"]

    def fits(files: Collection[str]) -> bool:
        return all(role in files for role in roles) and any(layer in files for layer in LAYERS)

    needs = f"omics files with the roles {', '.join(roles)} and one of {', '.join(LAYERS)}"
    return Method(name, DESCRIPTIONS[name], ("continuous",), needs, fits, partial(_predict, name))


METHODS = {name: _method(name) for name in DESCRIPTIONS}
