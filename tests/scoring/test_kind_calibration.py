"""A quick look for gross faults. `benchmarks.kinds` measures the rates on thousands of challenges."""

import pytest

from harness.kind_calibration import calibrate


@pytest.mark.parametrize(("kind", "metric"), [("classes", "balanced_accuracy"), ("survival", "concordance")])
def test_units_of_unequal_size_keep_tests_and_intervals_near_their_level(kind, metric):
    rates = calibrate(kind, metric, "40 units of 1 to 12", challenges=200, seed=0)

    # Three standard errors from 5%.
    assert max(rates.paired_false_alarms, rates.random_false_alarms, 1 - rates.coverage) < 0.096
