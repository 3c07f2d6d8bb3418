"""A kind of task that Heldout does not have: each case is a direction on a circle."""

import numpy as np

from heldout_scoring.kinds import Kind
from heldout_scoring.kinds.kind import by_name, fault_at
from heldout_scoring.metrics.metric import Metric


def alignment(gold, pred, weight):
    return float(np.average(np.cos(np.radians(gold - pred)), weights=weight))


class Angles(Kind):
    name, label, target = "angles", "A direction", "circular"
    description = "Each case is an angle in degrees."
    prediction_help = "Give each case an angle. 360 is the same as 0."
    metrics = by_name(
        Metric("alignment", "Alignment", "The mean cosine of the error.", alignment, bounds=(-1, 1))
    )

    def check(self, table):
        if (wrong := (table.values < 0) | (table.values >= 360)).any():
            raise fault_at(table, wrong, "The angle {} is not from 0 to 360.", "Correct it.")

    def default_metrics(self, table, plan):
        return ["alignment"]

    def simulate(self, table, errors, *, skill=1.0, by_row=False):
        return np.nan_to_num(table.values) + 60 * errors / max(skill, 0.1)
