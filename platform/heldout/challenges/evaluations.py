"""Services for tasks and their evaluations: the gold, the split and the plan."""

import math
from collections.abc import Collection
from dataclasses import dataclass, field, replace

import numpy as np
from django.core.files.base import File
from django.db import transaction
from django.db.models import Max
from django.utils import timezone

from heldout.challenges.access import Actor, audit, require_organizer
from heldout.challenges.gold import gold_of, split_from, uploaded_table
from heldout.challenges.leaks import apart_from_golds
from heldout.challenges.models import Evaluation, Task
from heldout.challenges.refresh import boards_refresh
from heldout.challenges.splits import (
    check_parts,
    has_had_feedback,
    has_live_board,
    require_same_parts,
    split_needed,
)
from heldout.challenges.twins import twin_tasks
from heldout.common.errors import Conflict
from heldout.common.records import changes, save_valid
from heldout.common.storage import file_name, file_read, storing, upload_limits
from heldout_scoring.errors import Fault, InvalidInput
from heldout_scoring.gold import Gold
from heldout_scoring.plan import Plan
from heldout_scoring.reading import read_table
from heldout_scoring.scores import resolve
from heldout_scoring.table import Table

TASK_SETTINGS = ["slug", "title", "description", "unlisted_zero", "secret_metrics", "live_share"]


@dataclass(frozen=True)
class Scoring:
    """An organizer's choices. With no kind, a gold of 0 and 1 or one with a threshold is `certainty`."""

    kind: str | None = None
    threshold: float | None = None
    ignored_rows: tuple[str, ...] = ()
    plan: Plan = field(default_factory=Plan)


def scoring_of(evaluation: Evaluation) -> Scoring:
    kind = evaluation.kind
    return Scoring(kind, evaluation.threshold, tuple(evaluation.ignored_rows), evaluation.plan)


def task_create(*, actor: Actor, task: Task, gold_file: File, scoring: Scoring | None = None) -> Task:
    require_organizer(actor, task.challenge)
    table = read_table(gold_file, limits=upload_limits())
    evaluation, gold = _evaluation(table, scoring or Scoring())
    check_parts(gold, split_from(task.split), evaluation.plan)
    with storing() as store:
        evaluation.gold_name, evaluation.gold_file = file_name(gold_file), store("gold", gold_file)
        evaluation.table = store("gold", gold.table.to_bytes())
        evaluation.task = task
        with apart_from_golds(task.challenge, evaluation=evaluation):
            save_valid(task)
            evaluation_adopt(task, _numbered(task, evaluation))
            audit(actor, task.challenge, "task created", f"{task}, with gold {evaluation.gold_name}")
    return task


@transaction.atomic
def task_update(*, actor: Actor, task: Task) -> Task:
    """Saves the task's settings. Its state changes only through the other services."""
    require_organizer(actor, task.challenge)
    stored = task.locked_with_challenge()
    for name in TASK_SETTINGS:
        setattr(stored, name, getattr(task, name))
    changed = changes(stored)
    if "slug" in changed and stored.published:
        raise Conflict("Published results have a permanent address, so the short name must stay.")
    if "unlisted_zero" in changed and stored.submissions.exists():
        raise Conflict("Predictions were read under the present rule for cells left out, so it must stay.")
    save_valid(stored)
    if "live_share" in changed:
        _split_anew(actor, stored)
    if changed:
        audit(actor, task.challenge, "task changed", f"{task}: {changed}")
    return stored


@transaction.atomic
def task_delete(*, actor: Actor, task: Task) -> None:
    require_organizer(actor, task.challenge)
    task = task.locked_with_challenge()
    if has_entries(task):
        raise Conflict("Teams have submitted to this task, so it must stay.")
    audit(actor, task.challenge, "task deleted", task)
    twins = twin_tasks(task)
    task.delete()
    for twin in twins:
        _own_split_sync(twin.locked())


def evaluation_propose(
    *, actor: Actor, task: Task, scoring: Scoring, gold_file: File | None = None, reason: str = ""
) -> Evaluation:
    """Change the gold, the plan or both.

    Before any team has submitted, the change takes effect at once. After that it is the task's candidate:
    the workers score it, and `results.publication` previews and applies it.
    """
    require_organizer(actor, task.challenge)
    current = task.current
    table = read_table(gold_file, limits=upload_limits()) if gold_file else uploaded_table(current)
    evaluation, gold = _evaluation(table, scoring)
    evaluation.reason = reason.strip()
    with storing() as store:
        evaluation.gold_name = file_name(gold_file) if gold_file else current.gold_name
        evaluation.gold_file = store("gold", gold_file) if gold_file else current.gold_file
        content = gold.table.to_bytes()
        # Under its old name, an unchanged table is not looked for in every data file again.
        same = gold_file is None and content == file_read(current.table)
        evaluation.table = current.table if same else store("gold", content)
        evaluation.task = task
        with apart_from_golds(task.challenge, evaluation=evaluation):
            task = evaluation.task = task.locked()
            if task.evaluation_id != current.pk:
                raise Conflict("The task's scoring was changed meanwhile. Look at it again.")
            for filled in task.evaluations.filter(number__in=task.submissions.values("version")):
                _require_covered(gold_of(filled), gold)
            if has_entries(task):
                _make_candidate(task, evaluation, gold)
                audit(actor, task.challenge, "correction proposed", f"{evaluation}: {evaluation.reason}")
            else:
                _replace(task, evaluation, gold)
                audit(actor, task.challenge, "scoring changed", evaluation)
    return evaluation


def candidate_drop(actor: Actor, task: Task, why: str = "") -> None:
    """The caller must hold the task's lock."""
    audit(
        actor, task.challenge, "correction discarded", f"{task.candidate}: {why}" if why else task.candidate
    )
    task.candidate = None
    task.save(update_fields=["candidate"])


def evaluation_adopt(task: Task, evaluation: Evaluation) -> None:
    """Move the pointer of a locked task. All its scores, tests and crowds switch with it."""
    evaluation.adopted = timezone.now()
    evaluation.save(update_fields=["adopted"])
    task.evaluation, task.candidate = evaluation, None
    task.save(update_fields=["evaluation", "candidate", "split"])
    boards_refresh(task)


def split_sync(task: Task) -> None:
    """Give a task and its twins a split if one of them has a live board. Without one, every cell is final.

    The caller must hold the challenge's lock and the task's.
    """
    _own_split_sync(task)
    for twin in twin_tasks(task):
        _own_split_sync(twin.locked())


def _split_anew(actor: Actor, task: Task) -> None:
    """At the task's new live share, which its twins take too."""
    group = [task, *(twin.locked() for twin in twin_tasks(task))]
    for position, member in enumerate(group):
        if has_had_feedback(member) and (member is task or member.current.split):
            raise Conflict(f"Teams have had feedback from the split of {member}, so it must stay.")
        if member.live_share != task.live_share:
            detail = f"{member}: live share {task.live_share:g}, like {task}, which has the same gold"
            audit(actor, task.challenge, "task changed", detail)
        member.live_share, member.split = task.live_share, None
        member.save(update_fields=["live_share", "split"])
        _own_split_sync(member, unsettled=group[position:])


def _own_split_sync(task: Task, unsettled: Collection[Task] = ()) -> None:
    current = task.current
    if task.published and (current.split or not has_live_board(task)):
        return
    split = split_needed(current, task.split, unsettled)
    if split == current.split:
        return
    if task.published:
        raise Conflict("The published results fix which cells are final. Make this phase blind.")
    if task.candidate_id:
        raise Conflict(f"This changes the split of {task}. Apply or discard its pending correction first.")
    task.split = split or task.split
    evaluation = Evaluation.objects.get(pk=current.pk)
    evaluation.pk, evaluation.created, evaluation.split = None, timezone.now(), split
    evaluation.reason = "A live leaderboard needs a split." if split else "No phase needs a split."
    evaluation_adopt(task, _numbered(task, evaluation))


def _evaluation(table: Table, scoring: Scoring) -> tuple[Evaluation, Gold]:
    if scoring.threshold is not None and not math.isfinite(scoring.threshold):
        raise InvalidInput("The threshold must be a number.")
    labels = scoring.threshold is not None or np.isin(table.values[~np.isnan(table.values)], (0, 1)).all()
    kind: str = scoring.kind or ("certainty" if labels else "regression")
    # Gold files often list the positives first. The template and the readers' messages follow this order.
    table = table.select(sorted(table.rows), sorted(table.columns))
    gold = Gold.from_table(table, kind, threshold=scoring.threshold, ignored_rows=scoring.ignored_rows)
    # Only the metrics are fixed now. The other defaults depend on the size of each part.
    plan = replace(scoring.plan, metrics=resolve(scoring.plan, gold).metrics)
    evaluation = Evaluation(
        kind=kind,
        threshold=scoring.threshold,
        ignored_rows=list(scoring.ignored_rows),
        plan_fields=plan.to_json(),
    )
    return evaluation, gold


def _numbered(task: Task, evaluation: Evaluation) -> Evaluation:
    evaluation.task = task
    evaluation.number = 1 + task.evaluations.aggregate(last=Max("number", default=0))["last"]
    evaluation.save()
    return evaluation


def has_entries(task: Task) -> bool:
    return task.published is not None or task.submissions.exclude(team=None).exists()


def _make_candidate(task: Task, evaluation: Evaluation, gold: Gold) -> None:
    if not evaluation.reason:
        raise InvalidInput("Give the reason for this correction. The teams will be told.")
    evaluation.split = task.current.split
    check_parts(gold, split_from(evaluation.split), evaluation.plan)
    require_same_parts(evaluation, task.current)
    task.candidate = _numbered(task, evaluation)
    task.save(update_fields=["candidate"])
    boards_refresh(task)


def _replace(task: Task, evaluation: Evaluation, gold: Gold) -> None:
    # Nobody has had feedback yet, so a split that was drawn for other labels can be drawn anew.
    if gold.table.to_bytes() != gold_of(task.current).table.to_bytes():
        task.split = None
    former_twins = twin_tasks(task)
    evaluation.split = split_needed(evaluation, task.split)
    task.split = evaluation.split or task.split
    evaluation_adopt(task, _numbered(task, evaluation))
    for twin in dict.fromkeys([*former_twins, *twin_tasks(task)]):
        _own_split_sync(twin.locked())


def covers(filled: Evaluation, wanted: Evaluation) -> bool:
    """Whether a prediction that fills one version's template can be scored under another."""
    try:
        _require_covered(gold_of(filled), gold_of(wanted))
    except InvalidInput:
        return False
    return True


def _require_covered(old: Gold, new: Gold) -> None:
    """Stored predictions cover the old template and nothing more."""
    remedy = "Remove the baselines first or, if teams have submitted, add a new task."
    if new.kind != old.kind:
        raise InvalidInput(Fault(f"The stored predictions are for a {old.kind} task.", remedy))
    try:
        covered = old.table.select(new.table.rows, new.table.columns).listed
    except InvalidInput as error:
        cause = f"The stored predictions do not cover the new gold. {error}"
        raise InvalidInput(Fault(cause, remedy)) from error
    if covered is not None and (~covered & ~np.isnan(new.table.values)).any():
        raise InvalidInput(Fault("The new gold lists cells that the stored predictions lack.", remedy))
