"""The proteomics baselines by name. scikit-learn is loaded only when one runs.

Files are keyed by role: `mrna`, `cna`, `protein`, `target`, `second_lab`, `tfs` and `gene_sets`.
"""

from functools import partial

from heldout_baselines.method import Files, Method, Progress
from heldout_scoring.table import Table

DESCRIPTIONS = {
    "single": "A line on the target's own mRNA or parent protein, else on the most correlated feature.",
}


def _predict(name: str, files: Files, seed: int, progress: Progress) -> Table:
    from heldout_baselines.proteomics.cohort import Cohort
    from heldout_baselines.proteomics.single import SingleVariable

    cohort = Cohort.read(files)
    estimator = SingleVariable(random_state=seed)
    estimator.fit(cohort.features, cohort.targets, second_lab=cohort.second_lab, progress=progress)
    return cohort.predict_with(estimator)


METHODS = {
    name: Method(name, "regression", description, partial(_predict, name))
    for name, description in DESCRIPTIONS.items()
}
