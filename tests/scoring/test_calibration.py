"""A short run of the calibration, which catches a gross fault such as resampling cells."""

import pytest

from harness.calibration import calibrate, clustered_positives, normal_levels


@pytest.mark.parametrize(
    ("kind", "make_gold"), [("certainty", clustered_positives), ("regression", normal_levels)]
)
def test_errors_shared_within_a_column_raise_few_false_alarms(kind, make_gold):
    rates = calibrate(kind, make_gold, shared=0.5, challenges=250)
    # At a true rate of 5%, 250 challenges pass 9% about once in 200 runs.
    assert max(rates.paired_false_alarms, rates.random_false_alarms) <= 0.09
    assert rates.coverage >= 0.9
    assert rates.power >= 0.25
