import numpy as np
import pytest
from scipy import stats

from heldout_scoring.inference.multiplicity import effective_tests, holm, joint_holm


def statistics(tests, correlation, draws=1_000, seed=0):
    rng = np.random.default_rng(seed)
    return correlation**0.5 * rng.normal(size=draws) + (1 - correlation) ** 0.5 * rng.normal(
        size=(tests, draws)
    )


@pytest.mark.parametrize(("tests", "correlation"), [(2, 0.5), (10, 0), (10, 0.5), (30, 0.9), (300, 0.5)])
def test_the_effective_number_gives_the_chance_of_any_false_alarm(tests, correlation):
    critical, common = stats.norm.isf(0.05 / tests), np.linspace(-8, 8, 2_001)
    quiet = stats.norm.cdf((critical - correlation**0.5 * common) / (1 - correlation) ** 0.5) ** tests
    exact = 1 - np.average(quiet, weights=stats.norm.pdf(common))
    found = effective_tests(statistics(tests, correlation), 0.05)
    assert found * 0.05 / tests == pytest.approx(exact, rel=0.15)


def test_identical_tests_count_as_one():
    assert effective_tests(statistics(50, 1), 0.05) == pytest.approx(1)


def test_independent_tests_get_holms_adjustment():
    p = np.geomspace(1e-4, 0.04, 12)
    # Two independent alarms can fall in one draw, so twelve tests count as 11.7.
    assert joint_holm(p, statistics(12, 0), 0.05) == pytest.approx(holm(p) * 11.7 / 12, rel=0.05)


def test_copies_of_a_test_cost_the_others_nothing():
    p, draws = np.array([0.001, 0.004, 0.02, 0.6]), statistics(4, 0.3)
    copied = [0, 1, 2, *[3] * 20]
    assert joint_holm(p[copied], draws[copied], 0.05)[:3] == pytest.approx(
        joint_holm(p, draws, 0.05)[:3], rel=0.2
    )
