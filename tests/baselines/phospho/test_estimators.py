import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn.kernel_ridge import KernelRidge
from sklearn.utils.estimator_checks import check_estimator

from harness.lvq_loop import loop_lvq1
from heldout_baselines.phospho.correlated import CoregionalRidge
from heldout_baselines.phospho.expression import ExpressionFactors
from heldout_baselines.phospho.lvq import GMLVQ, LVQ1, draw_presentations, train_gmlvq, train_lvq1
from heldout_baselines.phospho.noisy_network import NoisyNetwork
from heldout_scoring.errors import InvalidInput
from tests.baselines.phospho.helpers import QUICK, needs_torch

SMALL_NETWORK = NoisyNetwork(
    hidden_units=20, epochs=60, learning_rate=4, noise_level=0.01, momentum_epochs=60
)


@pytest.mark.parametrize(
    "estimator",
    [
        LVQ1(steps=100),
        GMLVQ(),
        CoregionalRidge(),
        ExpressionFactors(),
        pytest.param(SMALL_NETWORK, marks=needs_torch),
    ],
    ids=lambda estimator: type(estimator).__name__,
)
def test_scikit_learns_checks(estimator):
    results = check_estimator(estimator, on_skip=None, on_fail=None)
    assert len(results) > 40
    assert [(r["check_name"], r["exception"]) for r in results if r["status"] == "failed"] == []


def problems(seed, models=4, samples=9, features=3):
    rng = np.random.default_rng(seed)
    labels, training = rng.random((2, models, samples)) < 0.6
    labels[:, :2], training[:, :2] = (True, False), True
    return rng.normal(size=(samples, features)), labels, training


@given(st.integers(0, 1000), st.integers(1, 5), st.integers(2, 12), st.integers(1, 5))
def test_lvq_trained_together_equals_a_plain_loop(seed, models, samples, size):
    features, labels, training = problems(seed, models, samples, size)
    shown = draw_presentations(training, 50, np.random.RandomState(seed))
    assert training[np.arange(models), shown].all()
    arguments = features, labels, training, shown, 0.05
    np.testing.assert_allclose(train_lvq1(*arguments), loop_lvq1(*arguments), atol=1e-12)


@given(st.integers(0, 1000))
@settings(max_examples=10)
def test_gmlvq_steps_down_the_numerical_gradient_of_its_cost(seed):
    features, labels, training = problems(seed, models=1)
    training[:, :4], labels[:, :4] = True, (True, False, True, False)
    x, y = features[training[0]], labels[0, training[0]]

    def cost(prototypes, projection):
        inactive, active = (np.sum(((x - w) @ projection.T) ** 2, axis=1) for w in prototypes)
        relative = (inactive - active) / (inactive + active)
        return relative[~y].mean() - relative[y].mean()

    (start,), (identity,) = train_gmlvq(features, labels, training, 0, 0, 0)
    (moved,), (turned,) = train_gmlvq(features, labels, training, 1, 1e-6, 1e-6)
    slopes = (
        [cost(start + 1e-7 * e.reshape(2, 3), identity) - cost(start, identity) for e in np.eye(6)],
        [cost(start, identity + 1e-7 * e.reshape(3, 3)) - cost(start, identity) for e in np.eye(9)],
    )
    for step, slope in zip((moved - start, turned - identity), slopes, strict=True):
        assert step.ravel() @ slope / np.linalg.norm(step) / np.linalg.norm(slope) == pytest.approx(
            -1, abs=1e-3
        )


def test_learned_distance_ignores_loud_irrelevant_features():
    rng = np.random.default_rng(0)
    y = rng.random(600) < 0.5
    X = rng.normal(size=(600, 4)) * [0.3, 5, 5, 5] + np.outer(y, [2, 0, 0, 0])
    plain, learned = (model.fit(X[:60], y[:60]).score(X[60:], y[60:]) for model in (LVQ1(), GMLVQ(steps=150)))
    assert plain < 0.85 < 0.97 < learned


def test_lvq_certainty_is_equation_3():
    model = LVQ1(steps=0).fit([[0.0], [10.0]], ["off", "on"])
    assert model.predict_proba([[8.0]])[0, 1] == pytest.approx((1 + np.tanh((64 - 4) / 200)) / 2)


@given(st.integers(0, 1000), st.floats(0, 1))
def test_coregional_ridge_solves_the_system_over_all_cells(seed, sharing):
    X, y = np.random.default_rng(seed).normal(size=(2, 7, 3))
    kernel = np.exp(-((X[:, None] - X) ** 2).mean(axis=2))
    cells = np.kron(kernel, sharing * np.corrcoef(y.T) + (1 - sharing) * np.eye(3))
    expected = KernelRidge(alpha=0.3, kernel="precomputed").fit(cells, y.ravel()).predict(cells)
    np.testing.assert_allclose(
        CoregionalRidge(sharing=sharing).fit(X, y).predict(X).ravel(), expected, atol=1e-8
    )


@needs_torch
@pytest.mark.parametrize("noise", ["gaussian", "dropout"])
def test_network_learns_and_follows_its_seed(noise):
    X = np.random.default_rng(0).random((60, 3))
    y = (X[:, :2] > 0.5).astype(float)

    def outputs(seed):
        network = NoisyNetwork(20, 150, learning_rate=2, noise=noise, noise_level=0.02, random_state=seed)
        return network.fit(X, y).predict(X)

    first = outputs(0)
    assert np.mean((first > 0.5) == y) > 0.9
    assert np.array_equal(first, outputs(0))
    assert not np.array_equal(first, outputs(1))


@needs_torch
def test_network_reports_each_epoch_and_names_a_bad_device():
    shares = []
    NoisyNetwork(**QUICK).fit([[0.0], [1.0]], [0, 1], progress=shares.append)
    assert shares == [1 / 3, 2 / 3, 1]
    with pytest.raises(InvalidInput, match="device abacus"):
        NoisyNetwork(**QUICK, device="abacus").fit([[0.0], [1.0]], [0, 1])
