"""Point scores."""

from heldout_scoring.gold import Gold
from heldout_scoring.metrics import metrics_for
from heldout_scoring.plan import Plan
from heldout_scoring.scorer import task_for
from heldout_scoring.table import Table


def resolve(plan: Plan, gold: Gold) -> Plan:
    """Check a plan against a gold and fill in its defaults. Mixed directions are ranked by mean rank."""
    return task_for(gold, plan).plan


def score(gold: Gold, prediction: Table, plan: Plan) -> dict[str, float]:
    """Every metric that applies, and `total`. The prediction may cover more than the gold."""
    task = task_for(gold, plan)
    return task.scores(task.align(prediction))


def total_higher_is_better(plan: Plan) -> bool:
    """False only if every ranking metric is an error. Among other metrics, `total` subtracts the errors."""
    known = metrics_for("certainty") | metrics_for("regression")
    return not plan.metrics or any(known[name].higher_is_better for name in plan.metrics)
