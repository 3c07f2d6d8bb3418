"""The easiest way to lose a gold standard: to hand its file out among the data."""

from collections.abc import Iterator

from django.core.files.storage import default_storage
from django.db.models import Q

from heldout.challenges.models import Challenge, DataFile, Evaluation, Visibility
from heldout.storage import file_read
from heldout_scoring.errors import Fault, InvalidInput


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
