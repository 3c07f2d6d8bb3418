"""Services for baselines: from a file, or fitted by a worker on the task's data files."""

import shutil
from collections.abc import Callable
from pathlib import Path
from tempfile import TemporaryDirectory

from django.core.files.base import ContentFile, File
from django.core.files.storage import default_storage
from django.db import transaction

from heldout.challenges.access import Actor, audit, require_organizer
from heldout.challenges.leaks import require_gold_apart
from heldout.challenges.models import Task
from heldout.challenges.refresh import boards_refresh
from heldout.common.errors import Conflict
from heldout.common.records import save_valid
from heldout.jobs.models import Status
from heldout.submissions.intake import prediction_read, submission_store
from heldout.submissions.models import Baseline, Submission
from heldout_baselines.method import Method
from heldout_baselines.phospho.methods import METHODS as PHOSPHO_METHODS
from heldout_baselines.proteomics.methods import METHODS as PROTEOMICS_METHODS
from heldout_scoring.errors import InvalidInput
from heldout_scoring.writing import write_table


def methods_for(task: Task) -> dict[str, Method]:
    methods = [*PHOSPHO_METHODS.values(), *PROTEOMICS_METHODS.values()]
    return {method.name: method for method in methods if method.kind == task.current.kind}


def baseline_upload(*, actor: Actor, task: Task, name: str, file: File, method: str = "") -> Baseline:
    """`method` only records what made the file."""
    require_organizer(actor, task.challenge)
    table = prediction_read(task, file)
    baseline = Baseline(task=task, name=name.strip(), method=method, status=Status.DONE, due=None)
    with transaction.atomic():
        task.locked()
        save_valid(baseline)
        submission_store(Submission(task=task, baseline=baseline), file, table)
        audit(actor, task.challenge, "baseline added", f"{task}: {baseline}, from a file")
    return baseline


@transaction.atomic
def baseline_request(*, actor: Actor, task: Task, method: str, name: str = "", seed: int = 0) -> Baseline:
    require_organizer(actor, task.challenge)
    if method not in methods_for(task):
        raise InvalidInput(f"There is no method {method}. Choose from {', '.join(methods_for(task))}.")
    if not task.data_files.exclude(file="").exists():
        raise InvalidInput("A baseline is fitted on the task's data files. Add them first.")
    baseline = Baseline(task=task, name=name.strip() or method, method=method, seed=seed)
    save_valid(baseline)
    audit(actor, task.challenge, "baseline added", f"{task}: {baseline}, fitted by {method}")
    baseline.wake()
    return baseline


@transaction.atomic
def baseline_delete(*, actor: Actor, baseline: Baseline) -> None:
    task = baseline.task.locked()
    require_organizer(actor, task.challenge)
    prediction = Submission.objects.filter(baseline=baseline, status=Status.DONE).first()
    if prediction and task.editions.filter(published__gte=prediction.received).exists():
        raise Conflict("Published results compare the teams with this baseline, so it must stay.")
    audit(actor, task.challenge, "baseline deleted", f"{task}: {baseline}")
    baseline.delete()
    boards_refresh(task)


def baseline_fit(baseline: Baseline, progress: Callable[[float], None]) -> None:
    """Give the method the teams' data and nothing else. Its output takes the way of any other file."""
    task = baseline.task
    if Submission.objects.filter(baseline=baseline).exists():
        return
    if baseline.method not in methods_for(task):
        raise InvalidInput(f"The method {baseline.method} is not for this kind of task.")
    require_gold_apart(task.challenge)
    with TemporaryDirectory() as folder:
        files = {}
        for data_file in task.data_files.exclude(file=""):
            path = files[data_file.role or data_file.name] = Path(folder, data_file.name)
            with default_storage.open(data_file.file) as source, path.open("wb") as copy:
                shutil.copyfileobj(source, copy)
        options = (
            {} if task.current.scoring.threshold is None else {"threshold": task.current.scoring.threshold}
        )
        prediction = methods_for(task)[baseline.method].predict(files, baseline.seed, progress, **options)
    file = ContentFile(write_table(prediction), name=f"{baseline.method}.tsv")
    submission_store(Submission(task=task, baseline=baseline), file, prediction_read(task, file))
