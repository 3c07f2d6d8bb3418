"""The proteomics baselines on the CPTAC cohorts: speed by default, scores with `--accuracy`."""

import resource
import sys
import time
from collections.abc import Iterator
from pathlib import Path

import click
import numpy as np
from sklearn.base import clone
from threadpoolctl import threadpool_limits

from benchmarks import data_option, print_section
from harness.proteomics_loop import loop_predictions, loop_rounds
from harness.proteomics_splits import (
    SPLITS,
    Split,
    read,
    reference_split,
    shuffled_apart,
    transcription_factors,
    whole_split,
)
from heldout_baselines.proteomics.ardigen import Ardigen
from heldout_baselines.proteomics.community import Community
from heldout_baselines.proteomics.comparators import EliminationForest, Lasso, RelaxedLasso
from heldout_baselines.proteomics.estimator import AbundanceRegressor, Labelled
from heldout_baselines.proteomics.single import SingleVariable

LOOP_TARGETS = 40
COMPARED_TARGETS = 100


def some_targets(split: Split, count: int) -> list[str]:
    return np.random.default_rng(0).choice(split.targets.columns, count, replace=False).tolist()


def speed(data: Path) -> None:
    split = whole_split(data, "endometrial", ["mrna", "cna"], "protein")
    samples, targets = split.targets.shape
    started = time.process_time()
    model = Ardigen(models=15, tfs=transcription_factors(data)).fit(split.features, split.targets)
    predictions = model.predict(split.test_features)
    seconds = time.process_time() - started
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / (2**30 if sys.platform == "darwin" else 2**20)

    names = some_targets(split.with_targets(split.targets.columns[split.targets.count() >= 20]), LOOP_TARGETS)
    rounds = loop_rounds(model, split.features, split.test_features)
    started = time.process_time()
    expected = loop_predictions(rounds, split.targets[names])
    loop_seconds = (time.process_time() - started) / LOOP_TARGETS * targets
    gap = np.abs(predictions[:, split.targets.columns.get_indexer(names)] - expected).max()

    print_section(
        "Proteomics baselines",
        f"`ardigen` with 15 models per target learns {targets:,} endometrial proteins from "
        f"{split.features.shape[1]:,} mRNA and CNA features of {samples} tumours, and predicts "
        f"{len(split.gold)} more, on one thread. The loop is the same method with scikit-learn's models, one "
        f"target at a time. It is timed on {LOOP_TARGETS} random targets and scaled to all; its scaling of "
        "the features is done beforehand and not counted. Peak memory includes reading the files.",
        ["", "CPU seconds", "Against the loop", "Peak memory", "Largest difference in a prediction"],
        [
            [
                "`ardigen`",
                f"{seconds:.0f}",
                f"{loop_seconds / seconds:.0f} times faster",
                f"{peak:.2f} GiB",
                f"{gap:.0e}",
            ],
            ["Loop over targets", f"{loop_seconds:,.0f}", "", "", ""],
        ],
    )


def judged(model: AbundanceRegressor, split: Split, second_lab: Labelled | None = None) -> str:
    model = clone(model).fit(split.features, split.targets, second_lab=second_lab)
    return f"{split.score(model.predict(split.test_features)):.3f}"


def split_scores(data: Path) -> Iterator[list[str]]:
    tfs = transcription_factors(data)
    models = [SingleVariable(holdout=0), Ardigen(models=15, tfs=tfs), Ardigen(tfs=tfs), Community(holdout=0)]
    for name, recipe in SPLITS.items():
        split = reference_split(data, *recipe)
        yield [name, f"{split.targets.shape[1]:,}", *(judged(model, split) for model in models)]


def second_lab_scores(data: Path) -> Iterator[list[str]]:
    tfs = transcription_factors(data)
    models = [SingleVariable(holdout=0), Ardigen(models=15, tfs=tfs), Ardigen(tfs=tfs), Community(holdout=0)]
    whole = reference_split(data, "ovarian", "mrna", "protein_pnnl")
    half = Split(whole.features, whole.targets, whole.test_features.iloc[::2], whole.gold.iloc[::2])
    other = (read(data, "endometrial", "mrna").add_prefix("mrna:"), read(data, "endometrial", "protein"))
    seconds = {
        "None": None,
        "The other half of JHU": (whole.test_features.iloc[1::2], whole.gold.iloc[1::2]),
        "The endometrial cohort": other,
    }
    for name, second_lab in seconds.items():
        yield [name, *(judged(model, half, second_lab) for model in models)]


def comparator_scores(data: Path) -> Iterator[list[str]]:
    split = reference_split(data, "ovarian", "mrna", "protein_pnnl")
    split = split.with_targets(some_targets(split, COMPARED_TARGETS))
    for model in (SingleVariable(), Ardigen(), Community(), Lasso(), RelaxedLasso(), EliminationForest()):
        null = clone(model).fit(split.features, shuffled_apart(split.targets))
        model.fit(split.features, split.targets)
        scores = [model.holdout_score_, model.score(split.test_features, split.gold), null.holdout_score_]
        yield [f"`{type(model).__name__}`", *(f"{score:.3f}" for score in scores)]


def accuracy(data: Path) -> None:
    models = ["`single`", "`ardigen`, 15 models", "`ardigen`", "`community`"]
    method = "Mean Pearson's r per target on the test samples."
    print_section("Test splits", method, ["Split", "Targets", *models], split_scores(data))
    method = "Ovarian protein from mRNA: trained on PNNL, tested on half of JHU."
    print_section("A second laboratory", method, ["Second laboratory", *models], second_lab_scores(data))
    method = (
        f"{COMPARED_TARGETS} random ovarian proteins from mRNA, trained on PNNL. Each is shuffled separately."
    )
    header = ["Model", "Holdout", "JHU", "Holdout, samples shuffled"]
    print_section("Comparators", method, header, comparator_scores(data))


@click.command()
@data_option
@click.option("--accuracy", "scores", is_flag=True, help="Print the tables of docs/baselines-proteomics.md.")
def main(data: Path, scores: bool) -> None:
    with threadpool_limits(1):
        (accuracy if scores else speed)(data)


if __name__ == "__main__":
    main()
