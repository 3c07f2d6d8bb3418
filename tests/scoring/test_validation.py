import numpy as np
import pandas as pd
import pytest
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.model_selection import GridSearchCV, cross_val_score
from sklearn.svm import LinearSVC

from harness.tabular_tasks import tabular_task
from heldout_baselines.tabular.estimators import TabularSurvival
from heldout_scoring.errors import InvalidInput
from heldout_scoring.schema import Scoring
from heldout_scoring.validation import TaskScorer, UnitSplit


def at_home(kind, metric, indexed=True):
    task = tabular_task(kind)
    known = task.features.set_index("sample").loc[task.train["sample"]]
    train = task.train.set_index("sample") if indexed else task.train
    X = pd.get_dummies(known, dtype=float).fillna(0).set_axis(train.index)
    return task.scoring.changed(plan={"metrics": [metric]}), train, X


@pytest.mark.parametrize("indexed", [True, False])
@pytest.mark.parametrize(
    ("kind", "metric", "model", "answers", "theirs"),
    [
        ("certainty", "auroc", LogisticRegression(), lambda train: train["state"], "roc_auc"),
        ("certainty", "auroc", LinearSVC(), lambda train: train["state"], "roc_auc"),
        (
            "certainty",
            "brier",
            LogisticRegression(),
            lambda train: train["state"] == "ill",
            "neg_brier_score",
        ),
        ("classes", "log_loss", LogisticRegression(), lambda train: train["grade"], "neg_log_loss"),
        ("classes", "accuracy", LinearSVC(), lambda train: train["grade"], "accuracy"),
    ],
)
def test_the_scorer_agrees_with_scikit_learns(kind, metric, model, answers, theirs, indexed):
    scoring, train, X = at_home(kind, metric, indexed)
    folds = UnitSplit(scoring, train, 3)

    ours = cross_val_score(
        model, X, answers(train), scoring=TaskScorer(scoring, train), cv=folds, error_score="raise"
    )

    assert ours == pytest.approx(cross_val_score(model, X, answers(train), scoring=theirs, cv=folds))


def test_a_formula_gets_the_folds_extra_columns_and_missing_codes():
    formula = {"name": "scaled", "formula": "mean(abs(pred - gold) / sd)", "higher_is_better": False}
    scoring, train, X = at_home("regression", formula)
    train["sd"] = np.arange(1.0, len(train) + 1)
    scoring = scoring.changed(columns={"extra": ["patient", "sd"]})
    answers = train[["size", "mass"]].replace(-99, np.nan)
    model = Ridge().fit(X, answers.fillna(0))

    errors = (answers - model.predict(X)).abs().div(train["sd"], axis=0)

    assert TaskScorer(scoring, train)(model, X[40:]) == pytest.approx(-np.nanmean(errors[40:]))


def test_a_search_picks_the_survival_model_with_skill():
    scoring, train, X = at_home("survival", "concordance")
    options = {"scoring": TaskScorer(scoring, train), "cv": UnitSplit(scoring, train, 2)}

    search = GridSearchCV(TabularSurvival(), {"method": ["naive", "linear"]}, **options)
    scores = search.fit(X, train[["days", "died"]]).cv_results_["mean_test_score"]

    assert scores[0] == 0.5
    assert scores[1] > 0.75


def test_samples_may_be_the_columns_of_the_answers():
    X = pd.DataFrame(np.random.default_rng(0).normal(size=(20, 3)), [f"s{i}" for i in range(20)], list("CAB"))
    train, scoring = 2 * X.T, Scoring.from_json({"kind": "regression", "plan": {"metrics": ["mae"]}})

    ours = cross_val_score(Ridge(), X, train.T, scoring=TaskScorer(scoring, train), cv=2, error_score="raise")

    assert ours == pytest.approx(
        cross_val_score(Ridge(), X, train.T, scoring="neg_mean_absolute_error", cv=2)
    )


def test_no_patient_is_on_both_sides_of_a_fold():
    scoring, train, X = at_home("classes", "accuracy")
    X = X.sample(frac=1, random_state=0)
    patients = train.loc[X.index, "patient"].to_numpy()

    folds = list(UnitSplit(scoring, train).split(X))

    assert sorted(np.concatenate([held for _, held in folds])) == list(range(len(X)))
    assert not any(set(patients[rest]) & set(patients[held]) for rest, held in folds)


def test_what_would_give_wrong_folds_is_refused():
    scoring, train, X = at_home("classes", "accuracy")
    with pytest.raises(InvalidInput, match="unit is patient"):
        next(UnitSplit(scoring, train.drop(columns="patient")).split(X))
    with pytest.raises(InvalidInput, match="DataFrame"):
        next(UnitSplit(scoring, train).split(X.to_numpy()))
