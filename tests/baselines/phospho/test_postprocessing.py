import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

from heldout_baselines.phospho.postprocessing import GRID, Postprocessing, bayesian_t_test, standard_t_test
from heldout_baselines.phospho.published import team_file
from heldout_baselines.phospho.responses import Responses
from heldout_scoring.errors import InvalidInput
from heldout_scoring.reading import read_table


@given(st.integers(0, 1000))
def test_standard_t_test_equals_scipys_with_a_missing_replicate(seed):
    rng = np.random.default_rng(seed)
    outputs, controls = rng.random((2, 3, 4, 2)), rng.random((5, 4, 2))
    outputs[0, 1, 2] = np.nan
    expected = [
        stats.ttest_ind(o, controls, alternative="greater", nan_policy="omit").pvalue for o in outputs
    ]
    np.testing.assert_allclose(standard_t_test(outputs, controls), expected)


def test_bayesian_t_test_against_a_value_worked_by_hand():
    # Every variance is 1, so each group's estimate is (3 * 1 + 2 * 1) / (3 + 3 - 2).
    controls = np.tile(np.array([0.0, 1, 2])[:, None, None], (1, 12, 1))
    t = 2 / np.sqrt(1.25 * 2 / 3)
    np.testing.assert_allclose(bayesian_t_test(controls[None] + 2, controls), 2 * stats.t.sf(t, 8))


def test_bayesian_t_test_distrusts_a_lone_small_variance():
    outputs, controls = np.random.default_rng(0).normal(size=(2, 3, 20, 1))
    outputs[:, 0, 0], controls[:, 0, 0] = (0.3, 0.301, 0.302), (0, 0.001, 0.002)
    assert standard_t_test(outputs[None], controls)[0, 0, 0] < 1e-6
    assert bayesian_t_test(outputs[None], controls)[0, 0, 0] > 0.3


@pytest.mark.filterwarnings("error")
@given(st.integers(0, 1000), st.sampled_from(GRID))
def test_certainties_are_bounded_and_ignore_the_order_of_proteins(seed, choice):
    rng = np.random.default_rng(seed)
    outputs = rng.choice([0, 0, 0.3, 1, np.nan], size=(4, 3, 7, 2))
    controls = rng.choice([0, 0.1], size=(3, 7, 2))
    certainties = choice.apply(outputs, controls)
    assert ((certainties >= 0) & (certainties <= 1)).all()
    if choice.t_test != "bayes":
        np.testing.assert_allclose(choice.apply(outputs[:, :, ::-1], controls[:, ::-1])[:, ::-1], certainties)


def test_unknown_choice_is_refused():
    with pytest.raises(InvalidInput, match="max, mean, min"):
        Postprocessing(aggregate="sum")


@pytest.fixture(scope="module")
def beside_the_teams(improver):
    folder = improver / "igb-network-output"
    outputs = Responses.from_tables(
        {time: read_table(folder / f"predicted_{time}.txt") for time in ("5", "25")}
    )

    def pair(choice):
        theirs = read_table(improver / "submissions" / team_file("phospho", choice))
        ours = choice.apply(outputs.replicates, outputs.controls)
        return ours.ravel(), theirs.select(outputs.proteins, outputs.stimuli).values.T.ravel()

    return pair


@pytest.mark.parametrize(("logistic", "aggregate"), [("none", "max"), ("0.5", "max"), ("0.5", "mean")])
def test_teams_files_without_a_t_test_are_rebuilt_from_its_outputs(beside_the_teams, logistic, aggregate):
    np.testing.assert_allclose(
        *beside_the_teams(Postprocessing(logistic, "none", aggregate)), atol=5e-4, rtol=0
    )


@pytest.mark.parametrize(("t_test", "least"), [("standard", 0.98), ("bayes", 0.96)])
def test_t_tests_follow_the_teams(beside_the_teams, t_test, least):
    assert np.corrcoef(*beside_the_teams(Postprocessing(t_test=t_test)))[0, 1] > least
