"""A task's data files, read into the frames that the estimators take."""

from dataclasses import dataclass
from pathlib import Path
from typing import Self

import pandas as pd

from heldout_baselines.method import Files
from heldout_baselines.proteomics.estimator import AbundanceRegressor, Labelled
from heldout_baselines.proteomics.layout import LAYERS
from heldout_scoring.errors import Fault, InvalidInput
from heldout_scoring.reading import read_table
from heldout_scoring.table import Table

# Five folds and a holdout need at least this many.
MIN_SAMPLES = 10


@dataclass(frozen=True, eq=False)
class Cohort:
    """Samples are rows. Samples and features are sorted, so that a file's order never changes a result."""

    features: pd.DataFrame
    targets: pd.DataFrame
    unlabelled: pd.DataFrame
    second_lab: Labelled | None
    notices: tuple[str, ...]

    @classmethod
    def read(cls, files: Files) -> Self:
        if "target" not in files:
            raise InvalidInput(Fault("There is no target file.", "Give the abundances to learn from."))
        features = _read_layers(files)
        if features is None:
            raise InvalidInput(Fault("There are no features.", "Give an mRNA, CNA or protein file."))
        targets, notices = _with_features(read_frame(files["target"]), features, "target file")
        unlabelled = features.drop(index=targets.index)
        if unlabelled.empty:
            cause = "Every sample that has features is in the target file, so none is left to predict."
            raise InvalidInput(Fault(cause, "Add the new samples to the feature files."))

        second_lab = None
        if "second_lab" in files:
            theirs = _read_layers(files, "second_")
            theirs = features if theirs is None else theirs
            # A tumour that both laboratories measured would be trained on and then pass for a new one.
            measured = read_frame(files["second_lab"]).drop(index=targets.index, errors="ignore")
            measured, more = _with_features(measured, theirs, "second laboratory (not in the target file)")
            second_lab, notices = (theirs.loc[measured.index], measured), notices + more
            if seen := len(measured.index.intersection(unlabelled.index)):
                notices.append(
                    f"{seen} predicted samples are the second laboratory's. "
                    "Do not judge a model that learned from that laboratory on them."
                )
        return cls(features.loc[targets.index], targets, unlabelled, second_lab, tuple(notices))

    def predict_with(self, estimator: AbundanceRegressor) -> Table:
        values = estimator.predict(self.unlabelled).T
        return Table(tuple(self.targets.columns), tuple(self.unlabelled.index), values)


def read_frame(path: Path) -> pd.DataFrame:
    """Samples by genes, without the samples that have no value at all."""
    try:
        table = read_table(path)
    except InvalidInput as error:
        raise InvalidInput(f"{path.name} cannot be read.", *error.faults) from error
    frame = pd.DataFrame(table.values.T, index=list(table.columns), columns=list(table.rows))
    return frame.dropna(how="all").sort_index()


def _read_layers(files: Files, prefix: str = "") -> pd.DataFrame | None:
    layers = [
        read_frame(files[prefix + layer]).sort_index(axis=1).add_prefix(f"{layer}:")
        for layer in LAYERS
        if prefix + layer in files
    ]
    return pd.concat(layers, axis=1, sort=True) if layers else None


def _with_features(targets: pd.DataFrame, features: pd.DataFrame, source: str) -> tuple[pd.DataFrame, list[str]]:
    kept = targets[targets.index.isin(features.index)]
    if len(kept) < MIN_SAMPLES:
        raise InvalidInput(
            Fault(
                f"Only {len(kept)} samples of the {source} have features; at least {MIN_SAMPLES} are needed.",
                "Every file has genes or sites as rows, and the same sample ids as columns.",
            )
        )
    lost = len(targets) - len(kept)
    return kept, [f"Samples of the {source} left out for having no features: {lost}."] if lost else []
