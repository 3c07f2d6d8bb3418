import pytest

from harness.real_tasks import REAL_TASKS
from heldout_scoring.analysis import Entry
from heldout_scoring.reading import read_gold, read_prediction, template_for
from heldout_scoring.report.verification import verify_report
from heldout_scoring.schema import Scoring
from tests.scoring.report.challenges import challenge_of

# One task stands for those that differ only in their network or their prediction.
TASKS = {
    task.name: task
    for task in REAL_TASKS
    if not isinstance(task.expected, str)
    and (not task.name.startswith(("network", "survival")) or task.name.endswith(("10-1", "s-10", "cox")))
}


@pytest.mark.parametrize("name", TASKS)
def test_a_real_tasks_report_verifies(name, shared_data, tmp_path, no_drawing):
    gold_file, prediction_file = TASKS[name].files(shared_data)
    settings = TASKS[name].settings
    scoring = Scoring.from_json(settings | {"plan": settings.get("plan", {}) | {"resamples": 20}}, name)
    gold = read_gold(gold_file, scoring)
    entry = Entry("team", read_prediction(prediction_file, template_for(gold, scoring)))
    challenge_of(gold, [entry], scoring.plan).write(tmp_path, include_inputs=True)
    assert verify_report(tmp_path).faults == []
