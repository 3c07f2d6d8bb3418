"""What organizers learn of their gold before they open: how it was read, and what it can tell apart."""

import threading
from dataclasses import dataclass

import numpy as np
from cachetools import LRUCache, cached
from django.core.cache import caches

from heldout.challenges.access import Actor, require_organizer
from heldout.challenges.gold import gold_of, split_from, uploaded_table
from heldout.challenges.models import Evaluation, Task
from heldout_scoring.design_check import check_design
from heldout_scoring.errors import InvalidInput
from heldout_scoring.results import Design
from heldout_scoring.secrecy.split import draw_split
from heldout_scoring.table import Table

CORNER = 8
BINS = 40


@dataclass(frozen=True)
class Reading:
    """The gold as uploaded, before the threshold and the ignored rows."""

    rows: int
    columns: int
    empty: int
    lowest: float
    highest: float
    # How many values fall in each of equal steps from `lowest` to `highest`.
    histogram: list[int]
    corner: Table
    notices: tuple[str, ...]


def reading_of(*, actor: Actor, task: Task) -> Reading:
    require_organizer(actor, task.challenge)
    return _reading(task.current)


def design_of(*, actor: Actor, task: Task) -> Design:
    """Computed once for each evaluation. Until a phase needs a split, it tries one at the live share."""
    design = design_known(actor=actor, task=task)
    if design is None:
        design = _design(task)
        caches["figures"].set(_design_key(task), design)
    return design


def design_known(*, actor: Actor, task: Task) -> Design | None:
    require_organizer(actor, task.challenge)
    return caches["figures"].get(_design_key(task))


def _design_key(task: Task) -> str:
    return f"design:{task.current.table}:{task.current.number}:{task.live_share}"


def _design(task: Task) -> Design:
    evaluation = task.current
    gold, plan = gold_of(evaluation), evaluation.plan
    try:
        split = split_from(evaluation.split) or draw_split(gold, task.live_share, plan.seed)
        return check_design(gold, split, plan)
    except InvalidInput as error:
        design = check_design(gold, None, plan)
        design["notices"].append(str(error))
        return design


@cached(LRUCache(64), key=lambda evaluation: evaluation.gold_file, lock=threading.Lock())
def _reading(evaluation: Evaluation) -> Reading:
    table = uploaded_table(evaluation)
    values = table.values[~np.isnan(table.values)]
    lowest, highest = float(values.min()), float(values.max())
    shares = (values - lowest) / ((highest - lowest) or 1)
    return Reading(
        rows=len(table.rows),
        columns=len(table.columns),
        empty=table.values.size - values.size,
        lowest=lowest,
        highest=highest,
        histogram=np.histogram(shares, BINS, (0, 1))[0].tolist(),
        corner=table.select(table.rows[:CORNER], table.columns[:CORNER]),
        notices=table.notices,
    )
