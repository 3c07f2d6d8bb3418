"""The easiest ways to lose a gold standard: among the data files, or through another task."""

from collections.abc import Iterator

from django.core.files.storage import default_storage
from django.db.models import Q

from heldout.challenges.models import Challenge, DataFile, Evaluation, Task, Visibility
from heldout.common.storage import file_read
from heldout_scoring.errors import Fault, InvalidInput
from heldout_scoring.gold import Gold


def twins_of(task: Task, gold: Gold) -> Iterator[Task]:
    """The challenge's other tasks on this gold."""
    content = gold.table.to_bytes()
    others = task.challenge.tasks.exclude(pk=task.pk).select_related("evaluation")
    return (other for other in others if file_read(other.current.table) == content)


def require_gold_apart(challenge: Challenge) -> None:
    """Call it in the transaction that adds either file. A draft hands out nothing, until it opens."""
    if challenge.visibility == Visibility.DRAFT:
        return
    data_files = list(DataFile.objects.filter(task__challenge=challenge))
    for gold in _secret_golds(challenge) if data_files else ():
        size = default_storage.size(gold.gold_file)
        for data in data_files:
            if data.size == size and file_read(data.file) == file_read(gold.gold_file):
                cause = f"The data file {data} of {data.task} is the gold standard of {gold.task}."
                raise InvalidInput(Fault(cause, "Teams can download data files, so it cannot be both."))


def _secret_golds(challenge: Challenge) -> Iterator[Evaluation]:
    """A version that was replaced before any team submitted may simply have been the wrong file."""
    for task in challenge.tasks.filter(gold_released=None):
        used = Q(number__in=task.submissions.exclude(team=None).values("version"))
        yield from task.evaluations.filter(used | Q(pk=task.evaluation_id) | Q(pk=task.candidate_id))
