"""An upload's feedback, laid out for a page. What is hidden was taken out before it gets here."""

from dataclasses import dataclass

from heldout.challenges.gold import commitment_of, ladder_of
from heldout.challenges.models import Task
from heldout.disclosure.visibility import UploadFeedback
from heldout.submissions.models import Submission
from heldout_scoring.kinds import KINDS
from heldout_scoring.metrics.metric import Metric
from heldout_scoring.secrecy.ladder import Ladder


@dataclass(frozen=True)
class Figure:
    label: str
    value: float
    interval: list[float] | None
    # Whether it is the total or counts towards it.
    ranked: bool
    p_random: float | None


def metrics_of(task: Task) -> dict[str, Metric]:
    return KINDS[task.current.kind].metrics


def figures_of(task: Task, feedback: UploadFeedback) -> list[Figure]:
    """The total, then the ranking metrics, then the others."""
    scores, tests = feedback.scores or {}, feedback.tests or {}
    labels = {"total": "Total"} | {name: metric.label for name, metric in metrics_of(task).items()}
    ranked = ["total", *(commitment_of(task).metrics or ())]
    return [
        Figure(
            labels[name],
            scores[name],
            tests.get("interval", {}).get(name),
            name in ranked,
            tests.get("vs_random", {}).get(name, {}).get("p_adjusted"),
        )
        for name in dict.fromkeys([*ranked, *labels])
        if name in scores
    ]


def ladder_behind(submission: Submission, feedback: UploadFeedback) -> Ladder | None:
    """The ladder that rounded this feedback, if one did."""
    if feedback.held_total is None or submission.phase is None:
        return None
    return ladder_of(submission.phase, submission.task.current.of_round(submission.round))
