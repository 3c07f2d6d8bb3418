"""Two entries side by side. There are too many pairs to prepare, so each is worked out on demand, once."""

from dataclasses import replace
from typing import Any, TypedDict

from django.core.cache import caches

from heldout.accounts.models import Viewer
from heldout.boards.resamples import board_entries
from heldout.boards.snapshots import content_of
from heldout.challenges.gold import gold_of
from heldout.common.errors import LimitReached
from heldout.common.rates import count_this_minute
from heldout.disclosure.projection import project_entry
from heldout.disclosure.visibility import Disclosure
from heldout.reports.galleries import Picture, gallery_draw
from heldout.results.models import Snapshot
from heldout_scoring.analysis import analyze
from heldout_scoring.report import difference_figures, prediction_figures, public_analysis

NEW_PAIRS_PER_MINUTE = 30


class Pair(TypedDict):
    # `test` is `second` minus `first`, and is not adjusted for other pairs.
    first: str
    second: str
    test: dict[str, Any]
    pictures: list[Picture]


def pair_of(viewer: Viewer, shown: Disclosure, names: tuple[str, str]) -> Pair | None:
    """None on a guarded board, where a test would tell more than the ladder does."""
    snapshot = shown.snapshot
    if snapshot is None or shown.detail == "guarded":
        return None
    members = content_of(snapshot)["members"]
    submissions = sorted(members[name]["submission"] for name in names)
    key = f"pair-{snapshot.stamp}-{shown.detail}-{shown.gold_level}-{submissions[0]}-{submissions[1]}"
    pair = caches["figures"].get(key)
    if pair is None:
        # Visitors share one allowance.
        if count_this_minute(f"pairs:{viewer.pk}") > NEW_PAIRS_PER_MINUTE:
            raise LimitReached("Too many new comparisons were asked for. Try again in a minute.")
        pair = _compare(shown, snapshot, names)
        caches["figures"].set(key, pair)
    return pair


def _compare(shown: Disclosure, snapshot: Snapshot, names: tuple[str, str]) -> Pair:
    evaluation, part = snapshot.evaluation, snapshot.board.part
    gold = gold_of(evaluation, part)
    members = {name: member for name, member in content_of(snapshot)["members"].items() if name in names}
    entries = {e.name: replace(e, role="team") for e in board_entries(evaluation, part, members)}
    result = analyze(gold, list(entries.values()), evaluation.plan)
    result = result if shown.gold_level else public_analysis(result)
    first, second = result["entries"]
    charts = difference_figures(result) if shown.detail == "full" else []
    if shown.gold_level:
        predictions = {name: entries[name].load() for name in (first["name"], second["name"])}
        charts += prediction_figures(gold, predictions, evaluation.plan)
    test = project_entry(second, shown.detail)["vs_leader"]
    return Pair(first=first["name"], second=second["name"], test=test, pictures=gallery_draw(charts))
