"""Frozen snapshots and their reports: the full analysis, with figures, on the slow queue."""

from collections.abc import Callable

from django.db import transaction

from heldout.challenges.gold import gold_of
from heldout.results.models import Analysis, Edition, Report
from heldout.results.resamples import board_entries
from heldout.results.snapshots import snapshot_of
from heldout_scoring.analysis import analyze


@transaction.atomic
def analysis_freeze(working: Analysis, edition: Edition | None = None) -> Analysis:
    """An unchanging copy, with a report on its way."""
    frozen = Analysis.objects.defer(None).get(pk=working.pk)
    frozen.pk, frozen.frozen, frozen.edition = None, True, edition
    frozen.save(force_insert=True)
    Report.objects.create(analysis=frozen).wake()
    return frozen


@transaction.atomic
def report_draft(working: Analysis) -> Analysis:
    """The organizers' report on a board as it stands. It replaces the last draft."""
    drafts = working.board.analyses.filter(frozen=True, edition=None)
    if current := drafts.filter(stamp=working.stamp).first():
        return current
    drafts.delete()
    return analysis_freeze(working)


def report_build(report: Report, progress: Callable[[float], None]) -> Callable[[], None]:
    """Builds it, and returns the step that stores it."""
    evaluation, part = report.analysis.evaluation, report.analysis.board.part
    entries = board_entries(evaluation, part, snapshot_of(report.analysis)["members"])
    report.result = analyze(gold_of(evaluation, part), entries, evaluation.plan, full=True, progress=progress)
    return lambda: report.save(update_fields=["result"])
