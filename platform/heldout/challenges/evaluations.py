"""Services for tasks and their evaluations: the gold, the split and the plan."""

import math
import secrets
from dataclasses import asdict, dataclass, field, replace
from typing import cast

import numpy as np
from django.core.files.base import File
from django.db import transaction
from django.db.models import Max
from django.utils import timezone

from heldout.challenges.access import Actor, audit, require_organizer
from heldout.challenges.gold import gold_of, split_from
from heldout.challenges.leaks import require_gold_apart, twins_of
from heldout.challenges.models import Evaluation, Task
from heldout.challenges.models.phase import LIVE_FEEDBACK
from heldout.challenges.refresh import boards_refresh
from heldout.common.errors import Conflict
from heldout.common.records import changes, save_valid
from heldout.common.storage import file_name, file_read, storing, upload_limits
from heldout_scoring.errors import Fault, InvalidInput
from heldout_scoring.gold import Gold, Kind
from heldout_scoring.plan import Plan
from heldout_scoring.reading import read_table
from heldout_scoring.scores import resolve
from heldout_scoring.secrecy.split import Split, draw_split
from heldout_scoring.table import Table

TASK_SETTINGS = ["slug", "title", "description", "unlisted_zero", "secret_metrics", "live_share"]


@dataclass(frozen=True)
class Scoring:
    """An organizer's choices. With no kind, a gold of 0 and 1 or one with a threshold is `certainty`."""

    kind: Kind | None = None
    threshold: float | None = None
    ignored_rows: tuple[str, ...] = ()
    plan: Plan = field(default_factory=Plan)


def scoring_of(evaluation: Evaluation) -> Scoring:
    kind = cast(Kind, evaluation.kind)
    return Scoring(kind, evaluation.threshold, tuple(evaluation.ignored_rows), evaluation.plan)


def uploaded_table(evaluation: Evaluation) -> Table:
    """The gold as it was read, before the threshold and the ignored rows."""
    return read_table(file_read(evaluation.gold_file), limits=upload_limits())


def task_create(*, actor: Actor, task: Task, gold_file: File, scoring: Scoring | None = None) -> Task:
    require_organizer(actor, task.challenge)
    table = read_table(gold_file, limits=upload_limits())
    evaluation, gold = _evaluation(table, scoring or Scoring())
    check_parts(gold, split_from(task.split), evaluation.plan)
    with storing() as store:
        evaluation.gold_name, evaluation.gold_file = file_name(gold_file), store("gold", gold_file)
        evaluation.table = store("gold", gold.table.to_bytes())
        with transaction.atomic():
            save_valid(task)
            evaluation_adopt(task, _numbered(task, evaluation))
            require_gold_apart(task.challenge)
            audit(actor, task.challenge, "task created", f"{task}, with gold {evaluation.gold_name}")
    return task


@transaction.atomic
def task_update(*, actor: Actor, task: Task) -> Task:
    """Saves the task's settings. Its state changes only through the other services."""
    require_organizer(actor, task.challenge)
    stored = task.locked()
    for name in TASK_SETTINGS:
        setattr(stored, name, getattr(task, name))
    changed = changes(stored)
    if "slug" in changed and stored.published:
        raise Conflict("Published results have a permanent address, so the short name must stay.")
    if "unlisted_zero" in changed and stored.submissions.exists():
        raise Conflict("Predictions were read under the present rule for cells left out, so it must stay.")
    if "live_share" in changed:
        if stored.published or stored.submissions.filter(phase__feedback__in=LIVE_FEEDBACK).exists():
            raise Conflict("Teams have had feedback from this split, so it must stay.")
        stored.split = None
    save_valid(stored)
    split_sync(stored)
    if changed:
        audit(actor, task.challenge, "task changed", f"{task}: {changed}")
    return stored


@transaction.atomic
def task_delete(*, actor: Actor, task: Task) -> None:
    require_organizer(actor, task.challenge)
    if has_entries(task.locked()):
        raise Conflict("Teams have submitted to this task, so it must stay.")
    audit(actor, task.challenge, "task deleted", task)
    task.delete()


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
        evaluation.table = store("gold", gold.table.to_bytes())
        with transaction.atomic():
            task = task.locked()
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
            require_gold_apart(task.challenge)
    return evaluation


def candidate_drop(actor: Actor, task: Task, why: str = "") -> None:
    """Of a locked task."""
    audit(actor, task.challenge, "correction discarded", f"{task.candidate}{why and f': {why}'}")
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
    """Give a locked task a split if a phase has a live board. With only blind phases, every cell is final."""
    current = task.current
    if task.published and current.split:
        return
    split = _needed_split(task, gold_of(current), current.plan)
    if split == current.split:
        return
    if task.published:
        raise Conflict("The published results fix which cells are final. Make this phase blind.")
    if task.candidate_id:
        raise Conflict("This changes the split. Apply or discard the pending correction first.")
    evaluation = Evaluation.objects.get(pk=current.pk)
    evaluation.pk, evaluation.created, evaluation.split = None, timezone.now(), split
    evaluation.reason = "A live leaderboard needs a split." if split else "No phase needs a split."
    evaluation_adopt(task, _numbered(task, evaluation))


def _evaluation(table: Table, scoring: Scoring) -> tuple[Evaluation, Gold]:
    if scoring.threshold is not None and not math.isfinite(scoring.threshold):
        raise InvalidInput("The threshold must be a number.")
    labels = scoring.threshold is not None or np.isin(table.values[~np.isnan(table.values)], (0, 1)).all()
    kind: Kind = scoring.kind or ("certainty" if labels else "regression")
    # Gold files often list the positives first. The template and the readers' messages follow this order.
    table = table.select(sorted(table.rows), sorted(table.columns))
    gold = Gold.from_table(table, kind, threshold=scoring.threshold, ignored_rows=scoring.ignored_rows)
    # Only the metrics are fixed now. The other defaults depend on the size of each part.
    plan = replace(scoring.plan, metrics=resolve(scoring.plan, gold).metrics)
    evaluation = Evaluation(
        kind=kind,
        threshold=scoring.threshold,
        ignored_rows=list(scoring.ignored_rows),
        plan_fields=asdict(plan) | {"metrics": list(plan.metrics)},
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
    task.candidate = _numbered(task, evaluation)
    task.save(update_fields=["candidate"])
    boards_refresh(task)


def _replace(task: Task, evaluation: Evaluation, gold: Gold) -> None:
    # Nobody has had feedback yet, so a split that was drawn for other labels can be drawn anew.
    if gold.table.to_bytes() != gold_of(task.current).table.to_bytes():
        task.split = None
    evaluation.split = _needed_split(task, gold, evaluation.plan)
    evaluation_adopt(task, _numbered(task, evaluation))


def _needed_split(task: Task, gold: Gold, plan: Plan) -> dict | None:
    if not task.phases.filter(feedback__in=LIVE_FEEDBACK).exists():
        return None
    # The seed is secret: with it, the split would hint at where the positives are.
    split = split_from(task.split or _twins_split(task, gold))
    split = split or draw_split(gold, task.live_share, secrets.randbits(64))
    check_parts(gold, split, plan)
    task.split = {"axis": split.axis, "live": list(split.live)}
    return task.split


def _twins_split(task: Task, gold: Gold) -> dict | None:
    """Tasks on one gold share a split. Else the live board of each would show the other's final part."""
    splits = (twin.split for twin in twins_of(task, gold) if twin.live_share == task.live_share)
    return next(filter(None, splits), None)


def check_parts(gold: Gold, split: Split | None, plan: Plan) -> None:
    if split:
        resolve(plan, split.part(gold, "live"))
        resolve(plan, split.part(gold, "final"))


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
