"""Services that freeze a board and ask for its report."""

from collections.abc import Callable
from contextlib import suppress
from copy import copy

from django.db import transaction

from heldout.boards.snapshots import snapshot_of, working_analysis
from heldout.challenges.access import Actor, require_organizer
from heldout.challenges.models import Part, Phase
from heldout.common.errors import Conflict
from heldout.jobs.models import Status
from heldout.reports.files import progress_path
from heldout.results.models import Analysis, Edition, Report


@transaction.atomic
def analysis_freeze(working: Analysis, edition: Edition | None = None) -> Analysis:
    """An unchanging copy, with a report on its way. It replaces the board's draft."""
    drafts = working.board.analyses.filter(frozen=True, edition=None)
    # Locked, so that no worker adds a file between the reading of a report's row and its deletion.
    if Report.objects.filter(analysis__in=drafts).select_for_update().values_list("pk"):
        drafts.delete()
    snapshot = snapshot_of(working)
    frozen = copy(working)
    frozen.pk, frozen.frozen, frozen.edition, frozen.snapshot = None, True, edition, snapshot
    frozen.save(force_insert=True)
    Report.objects.create(analysis=frozen).wake()
    return frozen


@transaction.atomic
def report_draft(working: Analysis) -> Analysis:
    """The organizers' report on a board as it stands: the one that exists, if the board has not moved."""
    working.board.phase.task.locked()
    return working.board.analyses.filter(frozen=True, stamp=working.stamp).last() or analysis_freeze(working)


@transaction.atomic
def report_request(*, actor: Actor, phase: Phase) -> Report:
    """Have the report on a phase's final board built, or tried again if it failed."""
    require_organizer(actor, phase.task.challenge)
    if not phase.ranked:
        raise Conflict("A practice phase has no report.")
    working = working_analysis(phase, Part.FINAL, phase.task.evaluation_id)
    if working is None:
        raise Conflict("The workers are still preparing this board. Try again in a moment.")
    report = report_draft(working).report
    failed = Report.objects.filter(analysis__board=working.board_id, status=Status.FAILED).defer("result")
    for other in failed:
        other.request()
    return report


def figures_request(working: Analysis) -> None:
    """Have the figures of a board that teams can watch drawn for its latest snapshot."""
    report, created = Report.objects.get_or_create(analysis=working)
    if created:
        report.wake()
    elif progress_path(working) not in report.files:
        report.request()


def report_build(report: Report, progress: Callable[[float], None]) -> None:
    # Matplotlib is slow to load, and only the slow queue needs it.
    from heldout.reports.job import ReportJob

    # A newer draft may take this one's place at any moment.
    with suppress(Report.DoesNotExist, Analysis.DoesNotExist):
        ReportJob(report).run(progress)
