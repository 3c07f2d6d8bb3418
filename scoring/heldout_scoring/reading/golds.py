"""A gold standard's file, read under an organizer's choices."""

from dataclasses import dataclass, replace
from typing import cast

import numpy as np

from heldout_scoring.errors import Fault, InvalidInput
from heldout_scoring.gold import Gold, Kind
from heldout_scoring.reading.faults import short
from heldout_scoring.reading.grid import SAMPLED
from heldout_scoring.reading.limits import DEFAULT_LIMITS, Limits
from heldout_scoring.reading.roles import Roles
from heldout_scoring.reading.source import Source
from heldout_scoring.reading.tables import read_roles, table_of
from heldout_scoring.schema import Columns, Role, Scoring
from heldout_scoring.table import Table, Template

PREVIEW_ROWS = 8
PREVIEW_LABELS = 50


@dataclass(frozen=True)
class Preview:
    """The start of a gold standard, with a role for each column."""

    names: tuple[str, ...]
    rows: tuple[tuple[str, ...], ...]
    row_count: int
    roles: tuple[Role, ...]
    # The same roles, as a setting.
    columns: Columns
    # Why the roles cannot be used without being confirmed.
    doubts: tuple[Fault, ...]
    notices: tuple[str, ...]
    # The distinct values of each leading or text column that has only a few.
    samples: dict[str, tuple[str, ...]]


def read_gold(source: Source, scoring: Scoring | None = None, *, limits: Limits = DEFAULT_LIMITS) -> Gold:
    """Raises InvalidInput with every fault, or TooLarge. What was assumed is in `gold.table.notices`."""
    scoring = scoring or Scoring()
    return gold_from(read_gold_table(source, scoring, limits=limits), scoring)


def read_gold_table(source: Source, scoring: Scoring, *, limits: Limits = DEFAULT_LIMITS) -> Table:
    """The table under its roles and missing codes, before a threshold, labels or ignored rows apply."""
    roles = _roles(source, scoring, limits)
    has_classes = bool(scoring.classes)
    table = table_of(roles, limits, labels=True if has_classes else None)
    # Gold files often list the positives first, and the template and the messages follow the table's order.
    return replace(table.sorted(columns=not roles.positions("time")), notices=table.notices)


def gold_from(table: Table, scoring: Scoring) -> Gold:
    """The second half of `read_gold`. A fault comes with the notices on how the file was read."""
    is_binary = scoring.threshold is not None or np.isin(table.values[~np.isnan(table.values)], (0, 1)).all()
    kind = cast(Kind, scoring.kind or ("certainty" if is_binary else "regression"))
    try:
        gold = Gold.from_table(table, kind, threshold=scoring.threshold, ignored_rows=scoring.ignored_rows)
    except InvalidInput as error:
        raise InvalidInput(*error.faults, *table.notices) from error
    return Gold(gold.kind, replace(gold.table, notices=table.notices))


def template_for(gold: Gold, scoring: Scoring) -> Template:
    """What a prediction must fill, under all of a task's settings."""
    template = replace(
        gold.template(unlisted_zero=scoring.unlisted_zero), keys=gold.table.keys, across=gold.table.across
    )
    if scoring.ranked and template.classes:
        raise InvalidInput(Fault("A ranked list cannot name classes.", "Switch ranked lists off."))
    return replace(template, undirected=scoring.undirected, ranked=scoring.ranked)


def preview(source: Source, scoring: Scoring | None = None, *, limits: Limits = DEFAULT_LIMITS) -> Preview:
    """Roles that `scoring` states are kept, and the others proposed. No doubt about them is raised."""
    roles = _roles(source, scoring or Scoring(), limits)
    body, positions = roles.body, range(len(roles.names))
    first = [body.fields(index)[: len(positions)] for index in range(min(PREVIEW_ROWS, len(body)))]
    texts = [position for position in positions if roles.is_text[position]]
    distinct = {p: body.ids(p).codes()[1] for p in dict.fromkeys([*positions[:SAMPLED], *texts[:SAMPLED]])}
    return Preview(
        names=tuple(roles.names),
        rows=tuple((*map(short, fields), *[""] * (len(positions) - len(fields))) for fields in first),
        row_count=len(body),
        roles=tuple(roles.of[position] for position in positions),
        columns=roles.columns(),
        doubts=tuple(roles.doubts),
        notices=(*roles.file.notices, *roles.notices),
        samples={
            roles.names[p]: tuple(found) for p, found in distinct.items() if len(found) <= PREVIEW_LABELS
        },
    )


def roles_of(table: Table) -> Scoring:
    """The settings under which `read_gold_table` reads what `write_table` makes of this table."""
    return Scoring(
        columns=Columns(keys=table.key_names, extra=tuple(table.extras)),
        classes=table.labels,
        ordered=table.ordered,
        layout=None if table.listed is None else "matrix",
    )


def _roles(source: Source, scoring: Scoring, limits: Limits) -> Roles:
    return read_roles(source, scoring, limits, has_times=None if scoring.kind is None else False)
