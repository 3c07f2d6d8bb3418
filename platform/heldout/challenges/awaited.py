"""A gold standard that comes later. Until then a task has its table with the ids, and no values."""

from dataclasses import replace

import numpy as np

from heldout_scoring.errors import Fault, InvalidInput
from heldout_scoring.gold import Gold
from heldout_scoring.kinds import KINDS, kind_named
from heldout_scoring.kinds.binding import bind
from heldout_scoring.plan import METRIC_LISTS, MetricSpec, Plan
from heldout_scoring.reading import gold_from
from heldout_scoring.schema import Scoring
from heldout_scoring.scores import resolve
from heldout_scoring.table import Table


class AwaitedGold(Gold):
    """A gold with ids and no values yet. It yields a template, but nothing can be scored against it."""

    def __post_init__(self) -> None:
        pass


def gold_or_awaited(table: Table, scoring: Scoring) -> Gold:
    """Of the organizer's choices, a table with no values takes those that shape the template."""
    if not np.isnan(table.values).all():
        return gold_from(table, scoring)
    if scoring.kind is None:
        remedy = f"If they come later, state the kind of task: {', '.join(KINDS)}."
        raise InvalidInput(Fault("The gold standard has no values.", remedy))
    if "classes" in kind_named(scoring.kind).options and not scoring.classes:
        raise InvalidInput(Fault("With no values in the gold, its classes are not known.", "List them."))
    return AwaitedGold.from_table(
        table,
        scoring.kind,
        classes=scoring.classes,
        ordered=scoring.ordered,
        ignored_rows=scoring.ignored_rows,
    )


def plan_resolved(plan: Plan, gold: Gold) -> Plan:
    """An awaited gold's has its metrics as a scorer will state them, so the values change no sealed text."""
    if not isinstance(gold, AwaitedGold):
        return resolve(plan, gold)
    plan.check()
    complete = replace(gold.table, values=np.ones_like(gold.table.values))
    plan = replace(plan, metrics=plan.metrics or tuple(gold.rules.default_metrics(complete, plan)))

    def stated(named: str | MetricSpec) -> str | MetricSpec:
        metric, spec = bind(gold.rules, named), MetricSpec(named) if isinstance(named, str) else named
        if spec.formula is not None and spec.higher_is_better is None:
            raise InvalidInput(
                Fault(f"With no gold yet, it is not known whether a higher {spec} is better.", "Say which.")
            )
        return replace(spec, version=metric.version) if metric.version else named

    lists = {name: tuple(dict.fromkeys(map(stated, getattr(plan, name)))) for name in METRIC_LISTS}
    return replace(plan, **lists)  # type: ignore[arg-type]
