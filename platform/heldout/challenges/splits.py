"""Which cases are live. Twins agree on it, or each one's live board would show the other's final part."""

import secrets
from collections.abc import Collection

import numpy as np

from heldout.challenges.answers import Places
from heldout.challenges.gold import gold_of, split_fields, split_from
from heldout.challenges.models import Evaluation, Task
from heldout.challenges.models.phase import LIVE_FEEDBACK
from heldout.challenges.twins import Twin, twins_of
from heldout.common.errors import Conflict
from heldout_scoring.gold import Gold
from heldout_scoring.ids import Ids
from heldout_scoring.plan import Plan
from heldout_scoring.scores import resolve
from heldout_scoring.secrecy.split import Split, draw_split
from heldout_scoring.table import Mask, Table

WHY = "Otherwise the live leaderboard of one would reveal the final part of the other."


def has_live_board(task: Task) -> bool:
    return task.phases.filter(feedback__in=LIVE_FEEDBACK).exists()


def has_had_feedback(task: Task) -> bool:
    return task.published is not None or task.submissions.filter(phase__feedback__in=LIVE_FEEDBACK).exists()


def check_parts(gold: Gold, split: Split | None, plan: Plan) -> None:
    if split:
        resolve(plan, split.part(gold, "live"))
        resolve(plan, split.part(gold, "final"))


def split_needed(evaluation: Evaluation, kept: dict | None, unsettled: Collection[Task] = ()) -> dict | None:
    """The split that the evaluation's gold needs: none while no live board can show any of it.

    `kept` is one that was drawn or given before. The `unsettled` twins are about to follow this split.
    """
    task = evaluation.task
    if not task.phases.exists():
        return None
    twins = [twin for twin in twins_of(evaluation) if twin.evaluation.split and twin.task not in unsettled]
    if not has_live_board(task) and not any(has_live_board(twin.task) for twin in twins):
        return None
    gold, split = gold_of(evaluation), split_from(kept)
    if split is None or (kept != evaluation.split and _first_differing(gold.table, split, twins)):
        split = _drawn(evaluation, twins)
    elif not has_had_feedback(task) and (twin := _first_differing(gold.table, split, twins)):
        raise Conflict(f"{twin.task} has the same gold standard, so it needs the same split. {WHY}")
    check_parts(gold, split, evaluation.plan)
    return split_fields(split)


def require_same_parts(candidate: Evaluation, current: Evaluation) -> None:
    """A correction keeps its split, so it must not make the task a twin of one with other parts."""
    before = {twin.task for twin in twins_of(current) if _reveals(current, twin)}
    for twin in twins_of(candidate):
        if twin.task not in before and _reveals(candidate, twin):
            raise Conflict(
                f"This is the gold standard of {twin.task}, or a part of it, and the two tasks have "
                "different splits. The live leaderboard of one would reveal the final part of the other."
            )


def _reveals(evaluation: Evaluation, twin: Twin) -> bool:
    ours, theirs = _live_cells(evaluation)[twin.ours], _live_cells(twin.evaluation)[twin.theirs]
    return bool(((ours & ~theirs).any() and twin.task.phases.exists()) or (theirs & ~ours).any())


def _drawn(evaluation: Evaluation, twins: list[Twin]) -> Split:
    """At random, but for the cases whose part a twin has settled."""
    task, gold = evaluation.task, gold_of(evaluation)
    # The seed is secret: with it, the split would hint at where the positives are.
    drawn = draw_split(gold, task.live_share, secrets.randbits(64))
    if not twins:
        return drawn
    if other := next((twin.task for twin in twins if twin.task.live_share != task.live_share), None):
        raise Conflict(
            f"{other} has the same gold standard as {task}, so both need the same split. "
            f"Give {task} a live share of {other.live_share:g} too."
        )
    settled = np.concatenate([twin.ours[_live_cells(twin.evaluation)[twin.theirs]] for twin in twins])
    shared = np.concatenate([twin.ours for twin in twins])
    # A unit that the organizer named must stay whole, and the drawn split follows it.
    for axis in [drawn.axis, *([] if evaluation.plan.unit else ["row", "column"])]:
        groups, names = _groups(gold.table, axis)
        live = np.random.default_rng().random(len(names)) < task.live_share
        if axis == drawn.axis:
            live = Ids.of(drawn.live).positions(names) >= 0
        live[groups[shared]] = False
        live[groups[settled]] = True
        split = Split(axis, tuple(sorted(names.take(live))))
        if not _first_differing(gold.table, split, twins):
            return split
    raise Conflict(
        f"{twins[0].task} has the same gold standard as {task}, and its split cuts through the independent "
        f"units of {task}. Give both tasks the same unit. {WHY}"
    )


def _first_differing(table: Table, split: Split, twins: list[Twin]) -> Twin | None:
    live = _live_in(table, split)
    return next((t for t in twins if (live[t.ours] != _live_cells(t.evaluation)[t.theirs]).any()), None)


def _live_cells(evaluation: Evaluation) -> Mask:
    table, split = gold_of(evaluation).table, split_from(evaluation.split)
    return _live_in(table, split) if split else np.zeros(table.values.size, bool)


def _live_in(table: Table, split: Split) -> Mask:
    groups, names = _groups(table, split.axis)
    return (Ids.of(split.live).positions(names) >= 0)[groups]


def _groups(table: Table, axis: str) -> tuple[Places, Ids]:
    """For each cell, flat, its place among the names that a split on this axis divides."""
    rows, columns = table.values.shape
    if axis in ("column", table.across):
        return np.tile(np.arange(columns), rows), Ids.of(table.columns)
    codes, names = (np.arange(rows), table.rows) if axis == "row" else table.codes(axis)
    return np.repeat(codes, columns), Ids.of(names)
