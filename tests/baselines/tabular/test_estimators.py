import pickle

import numpy as np
import pandas as pd
import pytest
from scipy.optimize import approx_fprime
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.utils.estimator_checks import parametrize_with_checks

from heldout_baselines.phospho.noisy_network import has_torch
from heldout_baselines.tabular.blending import blend_weights
from heldout_baselines.tabular.catalogue import TARGETS
from heldout_baselines.tabular.estimators import (
    TabularCertainty,
    TabularClassifier,
    TabularRegressor,
    TabularSurvival,
)
from heldout_baselines.tabular.learning import Training
from heldout_baselines.tabular.linear import solve
from heldout_baselines.tabular.objectives import Cox, Logistic, Objective, Softmax
from heldout_scoring.errors import InvalidInput

ESTIMATORS = [TabularCertainty, TabularRegressor, TabularClassifier, TabularSurvival]


def cohort(count=240):
    """A risk that follows a number with gaps, a label and a word in a note."""
    rng = np.random.default_rng(0)
    level, smoker, severe = rng.normal(size=count), *(rng.random((2, count)) < 0.5)
    features = pd.DataFrame(
        {
            "level": np.where(rng.random(count) < 0.1, np.nan, level),
            "smoker": np.where(smoker, "yes", None),
            "note": [f"visit {i}: {'severe' if bad else 'mild'} pain" for i, bad in enumerate(severe)],
            "name": [f"patient{i}" for i in range(count)],
            "empty": np.nan,
        }
    )
    return features, level + 2 * smoker + 2 * severe - 2


def answers_for(target, risk):
    rng = np.random.default_rng(1)
    noisy = risk + rng.normal(0, 0.5, len(risk))
    return {
        "binary": (noisy > 0).astype(float),
        "continuous": 1e6 + 1e3 * noisy,
        "multiclass": np.array(["low", "middle", "top"])[np.digitize(noisy, [-1, 1])],
        "survival": np.column_stack([np.exp(-noisy), rng.random(len(risk)) < 0.7]),
    }[target]


def training_of(features, answers, objective, units=None):
    return Training(features, answers, np.arange(len(answers)) if units is None else units, objective, 0)


@parametrize_with_checks([TabularRegressor("linear"), TabularClassifier("linear")])
def test_scikit_learns_conventions(estimator, check):
    check(estimator)


@pytest.mark.parametrize(
    ("estimator", "method"),
    [
        (e, method)
        for e in ESTIMATORS
        for method in TARGETS
        if e.target in TARGETS[method] and method != "naive"
    ],
)
def test_each_method_learns_from_numbers_labels_text_and_gaps(estimator, method):
    if method == "network" and not has_torch():
        pytest.skip("needs torch")
    features, risk = cohort()
    model = estimator(method).fit(features[:160], answers_for(estimator.target, risk)[:160])

    predicted = pickle.loads(pickle.dumps(model)).predict_table(features[160:])

    rising = predicted[:, -1] - (predicted[:, 0] if estimator is TabularClassifier else 0)
    # Without any one of the three features it could not pass 0.82.
    assert np.corrcoef(rising, risk[160:])[0, 1] > 0.85


def test_a_wide_table_with_several_targets_that_have_gaps():
    rng = np.random.default_rng(0)
    programs = rng.normal(size=(90, 2))
    genes = programs @ rng.normal(size=(2, 1500)) + rng.normal(0, 3, (90, 1500))
    truth = programs @ rng.normal(size=(2, 20)) * np.logspace(-3, 3, 20)
    answers = np.where(rng.random(truth.shape) < 0.2, np.nan, truth)

    predicted = TabularRegressor().fit(genes[:60], answers[:60]).predict(genes[60:])

    assert (((predicted - truth[60:]) ** 2).mean(axis=0) < 0.3 * truth.var(axis=0)).all()


@pytest.mark.parametrize("method", ["linear", "trees", "lvq", "ensemble"])
def test_a_class_seen_once_and_a_target_that_never_varies_do_no_harm(method):
    features = np.random.default_rng(0).normal(size=(12, 3))
    labels = ["rare", *"ab" * 5, "a"]
    assert TabularClassifier(method).fit(features, labels).predict_proba(features).sum(
        axis=1
    ) == pytest.approx(1)

    answers = np.column_stack([np.zeros(12), features[:, 0] > 0, np.full(12, np.nan)])
    certainties = TabularCertainty(method).fit(features, answers).predict(features)
    assert certainties[:, 0].max() < 0.01
    assert np.isfinite(certainties).all()


def test_naive_needs_no_features():
    model = TabularClassifier("naive").fit(pd.DataFrame(index=range(4)), list("aabc"))
    assert model.predict_proba(pd.DataFrame(index=[9])).tolist() == [[0.5, 0.25, 0.25]]


def test_a_method_that_does_not_fit_the_answers_is_refused():
    with pytest.raises(InvalidInput, match="Choose from naive, linear, trees, network, ensemble"):
        TabularRegressor("lvq").fit(np.eye(3), [1, 2, 3])


def test_folds_keep_units_whole_and_hold_out_each_case_once():
    units = np.random.default_rng(0).integers(0, 17, 200)
    folds = training_of(np.zeros((200, 1)), units[:, None] % 2.0, Logistic(), units).folds(5)
    assert (np.sum(folds, axis=0) == 1).all()
    assert sum(len(set(units[held])) for held in folds) == 17


def test_repeated_measures_do_not_fool_the_choice_of_penalty():
    rng = np.random.default_rng(0)
    patient = np.arange(40).repeat(5)
    features, noise = rng.normal(size=(40, 30))[patient], rng.normal(size=40)[patient]
    unseen = rng.normal(size=(200, 30))

    def spread(groups):
        return TabularRegressor("linear").fit(features, noise, groups).predict(unseen).std()

    assert spread(patient) < spread(None) / 3


def test_the_solver_agrees_with_scikit_learn():
    rng = np.random.default_rng(0)
    features = rng.normal(size=(80, 4))
    values = features @ rng.normal(size=(4, 3)) + rng.normal(size=(80, 3))
    classes, logistic = values.argmax(axis=1), LogisticRegression(C=1 / 8, tol=1e-8)
    for objective, answers, reference, labels in [
        (Objective(), values, Ridge(8), values),
        (Logistic(), (values[:, :1] > 0) * 1.0, logistic, values[:, 0] > 0),
        (Softmax(), np.eye(3)[classes], logistic, classes),
    ]:
        weights = solve(training_of(features, answers, objective), 0.1, np.zeros((5, answers.shape[1])))
        assert pytest.approx(reference.fit(features, labels).coef_, abs=2e-3) == weights[1:].T


def test_coxs_loss_is_breslows_with_ties_and_its_slope_is_its_gradient():
    rng = np.random.default_rng(0)
    times, events, risks = rng.integers(1, 6, 20), rng.random(20) < 0.6, rng.normal(size=20)
    answers = np.column_stack([times, events]).astype(float)

    def by_definition(risks):
        return sum(np.log(np.exp(risks[times >= times[i]]).sum()) - risks[i] for i in np.flatnonzero(events))

    loss, downhill = Cox().fit_and_slope(answers, risks[:, None])

    assert loss == pytest.approx(by_definition(risks))
    assert -downhill[:, 0] == pytest.approx(approx_fprime(risks, by_definition), abs=1e-5)


def test_the_blend_follows_the_member_that_predicts_held_out_cases():
    answers, noise, other_noise = np.random.default_rng(0).normal(size=(3, 500, 1))
    held_out = np.array([other_noise, answers + 0.3 * noise])
    assert blend_weights(training_of(answers, answers, Objective()), held_out)[1] > 0.9
