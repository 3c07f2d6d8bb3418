"""A stored evaluation as the scoring library's objects, and the public commitment to its plan."""

import hashlib
import json
import threading
from dataclasses import dataclass

from cachetools import LRUCache, cached

from heldout.challenges.answers import Answers, answers_of
from heldout.challenges.models import Evaluation, Part, Phase, Task, Visibility
from heldout.common.storage import TABLE_CACHE_BYTES, file_read, table_read, upload_limits
from heldout_scoring.gold import Gold
from heldout_scoring.reading import read_table
from heldout_scoring.scores import total_higher_is_better
from heldout_scoring.secrecy.ladder import Ladder, default_decimals, default_step
from heldout_scoring.secrecy.split import Split
from heldout_scoring.table import Table, Template
from heldout_scoring.writing import write_template


def split_from(fields: dict | None) -> Split | None:
    return Split(fields["axis"], tuple(fields["live"])) if fields else None


def split_fields(split: Split) -> dict:
    return {"axis": split.axis, "live": list(split.live)}


def golds_of(evaluation: Evaluation) -> list[Evaluation]:
    """The evaluation as each of its rounds sees it, but for those whose gold is still to come."""
    every = map(evaluation.of_round, ["", *evaluation.rounds])
    return [gold for gold in every if not gold.awaited]


def uploaded_table(evaluation: Evaluation) -> Table:
    """The gold as it was read, before the threshold and the ignored rows."""
    return read_table(file_read(evaluation.gold_file), limits=upload_limits())


def answers_in(evaluation: Evaluation) -> list[Answers]:
    levels = None if evaluation.threshold is None else uploaded_table(evaluation)
    return answers_of(gold_of(evaluation).table, levels)


@cached(
    LRUCache(TABLE_CACHE_BYTES, getsizeof=lambda gold: gold.table.nbytes + 4096),
    key=lambda evaluation, part=Part.ALL: (evaluation.table, evaluation.number, str(part)),
    lock=threading.Lock(),
)
def gold_of(evaluation: Evaluation, part: str = Part.ALL) -> Gold:
    gold = Gold(evaluation.kind, table_read(evaluation.table))
    split = split_from(evaluation.split)
    if part == Part.LIVE:
        assert split is not None, "With no split, every cell is final."
        return split.part(gold, "live")
    return split.part(gold, "final") if split and part == Part.FINAL else gold


def template_of(task: Task, round: str = "") -> Template:
    return gold_of(task.current.of_round(round)).template(unlisted_zero=task.unlisted_zero)


def template_file(task: Task, round: str = "") -> bytes:
    return write_template(template_of(task, round))


def ladder_of(phase: Phase, evaluation: Evaluation) -> Ladder | None:
    if not phase.guarded or phase.feedback_part is None:
        return None
    step = phase.ladder_step or default_step(gold_of(evaluation, phase.feedback_part), evaluation.plan)
    decimals = default_decimals(step) if phase.ladder_decimals is None else phase.ladder_decimals
    return Ladder(step, decimals, total_higher_is_better(evaluation.plan))


def plan_text(evaluation: Evaluation) -> str:
    labels = {"threshold": evaluation.threshold, "ignored_rows": evaluation.ignored_rows}
    return json.dumps({"kind": evaluation.kind} | labels | evaluation.plan_fields, sort_keys=True)


def plan_commit(task: Task) -> None:
    """Fix the plan that the public hash stands for, the first time that others can see the task."""
    if not task.committed_plan and task.challenge.visibility != Visibility.DRAFT and task.phases.exists():
        task.committed_plan = plan_text(task.current)
        task.save(update_fields=["committed_plan"])


@dataclass(frozen=True)
class Commitment:
    """What anyone may know of a task's plan. `hash` is the SHA-256 of the salt followed by `committed`."""

    hash: str | None
    changed: bool
    # None while the metrics are secret.
    metrics: tuple[str, ...] | None
    # None until publication.
    salt: str | None
    committed: str | None
    current: str | None


def commitment_of(task: Task) -> Commitment:
    committed, current, revealed = task.committed_plan, plan_text(task.current), task.published is not None
    return Commitment(
        hash=hashlib.sha256((task.plan_salt + committed).encode()).hexdigest() if committed else None,
        changed=committed not in ("", current),
        metrics=task.current.plan.metrics if revealed or not task.secret_metrics else None,
        salt=task.plan_salt if revealed else None,
        committed=committed if revealed else None,
        current=current if revealed else None,
    )
