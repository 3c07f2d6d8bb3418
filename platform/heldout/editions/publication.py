"""Services that publish results, release the gold, and apply corrections."""

from collections.abc import Mapping
from dataclasses import dataclass
from datetime import datetime

from django.db import transaction
from django.db.models import Q
from django.utils import timezone

from heldout.accounts.messages import message_send
from heldout.boards.members import lineup_of
from heldout.boards.resamples import board_analyze
from heldout.boards.scoring import scores_fill
from heldout.boards.snapshots import Member, Snapshot, headline_analysis, snapshot_of, working_analysis
from heldout.challenges.access import Actor, audit, participants, require_organizer
from heldout.challenges.evaluations import candidate_drop, evaluation_adopt
from heldout.challenges.models import Challenge, Evaluation, Part, Phase, Task, Visibility
from heldout.challenges.phases import has_closed, is_published
from heldout.challenges.refresh import boards_refresh
from heldout.challenges.twins import twin_tasks
from heldout.common.errors import Conflict
from heldout.jobs.models import UNFINISHED, Status
from heldout.reports.requests import analysis_freeze
from heldout.results.models import Analysis, Board, Edition, Report
from heldout_scoring.combined import combine
from heldout_scoring.errors import InvalidInput
from heldout_scoring.results import Combined
from heldout_scoring.secrecy.rounding import rounded_for_public

STILL_WORKING = "The workers are still updating the boards. Try again in a moment."


def unpublished_phases(task: Task) -> list[Phase]:
    """The ranked ones whose results are still to come."""
    published = Board.objects.filter(phase__task=task, analyses__edition__isnull=False).values("phase")
    return [phase for phase in task.phases.exclude(pk__in=published) if phase.ranked]


def publication_obstacle(task: Task) -> str | None:
    """Why the results cannot be published now, if they cannot."""
    competition = [phase for phase in task.phases.all() if phase.competition]
    if task.challenge.visibility == Visibility.DRAFT or not competition:
        return "The challenge has not run yet."
    if running := next((phase for phase in competition if not has_closed(phase)), None):
        return f"{running} has not closed for every team."
    if task.candidate_id:
        return "Apply or discard the pending correction first."
    return None if _current_finals(task, _closed_phases(task)) is not None else STILL_WORKING


@transaction.atomic
def task_publish(*, actor: Actor, task: Task, reason: str = "") -> Edition:
    """Publish the final board of every ranked phase that has closed. Again, it makes the next edition."""
    require_organizer(actor, task.challenge)
    task = _locked_for_edition(task)
    if obstacle := publication_obstacle(task):
        raise Conflict(obstacle)
    if task.published and not reason.strip():
        raise InvalidInput("Give the reason for this new edition. It is published with it.")
    return _edition_create(actor, task, _closed_phases(task), reason.strip())


@transaction.atomic
def gold_release(*, actor: Actor, task: Task) -> Task:
    require_organizer(actor, task.challenge)
    task = task.locked()
    if not task.published:
        raise Conflict("Publish the results first.")
    if task.gold_released:
        raise Conflict("The gold standard is released already.")
    if waiting := unpublished_phases(task):
        raise Conflict(f"{waiting[0]} is ranked. Close it and publish its results first.")
    for twin in twin_tasks(task):
        if unpublished_phases(twin):
            raise Conflict(f"{twin} has the same gold standard. Publish its results first.")
    task.gold_released = timezone.now()
    task.save(update_fields=["gold_released"])
    audit(actor, task.challenge, "gold released", task)
    _tell_teams(task, "the gold standard is released", "You can now see where your prediction was right.")
    boards_refresh(task)
    for report in Report.objects.filter(analysis__edition__task=task):
        report.request()
    return task


@dataclass(frozen=True)
class RankChange:
    name: str
    old_rank: int
    new_rank: int
    old_total: float
    new_total: float


def correction_preview(*, actor: Actor, task: Task) -> dict[Phase, list[RankChange]] | None:
    """By phase, the exact ranks before and after the pending correction. None until the workers are done."""
    require_organizer(actor, task.challenge)
    if task.candidate is None:
        raise Conflict("No correction is pending.")
    preview = {}
    for phase in task.phases.all():
        old = working_analysis(phase, phase.parts[-1], task.evaluation_id)
        new = working_analysis(phase, phase.parts[-1], task.candidate_id)
        if old is None or new is None:
            return None
        before = {entry["name"]: entry for entry in snapshot_of(old)["result"]["entries"]}
        preview[phase] = [
            RankChange(e["name"], was["rank"], e["rank"], was["scores"]["total"], e["scores"]["total"])
            for e in snapshot_of(new)["result"]["entries"]
            if (was := before.get(e["name"]))
        ]
    return preview


@transaction.atomic
def correction_apply(*, actor: Actor, task: Task, number: int) -> Task:
    """Switch every score, test and crowd at once, to the version that was previewed.

    On a published task it makes the next edition, of the phases that are published already.
    """
    require_organizer(actor, task.challenge)
    task = _locked_for_edition(task)
    candidate = task.candidate
    if candidate is None or candidate.number != number:
        raise Conflict(f"Version {number} is not the pending correction. Look at the versions again.")
    if correction_preview(actor=actor, task=task) is None:
        raise Conflict(STILL_WORKING)
    evaluation_adopt(task, candidate)
    audit(actor, task.challenge, "correction applied", f"{candidate}: {candidate.reason}")
    if task.published:
        _edition_create(actor, task, list(filter(is_published, task.phases.all())), candidate.reason)
    else:
        _tell_teams(
            task, "the scoring was corrected", f"All uploads were scored again. Reason: {candidate.reason}"
        )
    return task


@transaction.atomic
def correction_discard(*, actor: Actor, task: Task) -> Task:
    require_organizer(actor, task.challenge)
    task = task.locked()
    if task.candidate is None:
        raise Conflict("No correction is pending.")
    candidate_drop(actor, task)
    return task


def edition_restore(
    task: Task,
    evaluation: Evaluation,
    boards: Mapping[Phase, dict[str, Member]],
    *,
    reason: str,
    at: datetime,
) -> None:
    """For an import: an edition with the given entries, whose figures are computed here from their files."""
    competition = {phase for phase in task.phases.all() if phase.competition}
    if not competition or competition - boards.keys() or not all(p.ranked and has_closed(p) for p in boards):
        raise InvalidInput(
            f"{task} can be published only with all its competition phases, once they have closed."
        )
    finals = []
    for phase, members in boards.items():
        entries = {member["submission"] for member in members.values()}
        if task.submissions.filter(pk__in=entries).exclude(status=Status.DONE).exists():
            raise InvalidInput(f"An entry of {phase} could not be scored, so it cannot be published.")
        scores_fill(evaluation, Part.FINAL, Q(pk__in=entries))
        result = board_analyze(evaluation, Part.FINAL, members)
        snapshot = Snapshot(result=result, members=members, history=[], ladder=None)
        board, _ = Board.objects.get_or_create(phase=phase, part=Part.FINAL)
        finals.append(Analysis(board=board, evaluation=evaluation, revision=0, snapshot=snapshot))
    with transaction.atomic():
        _edition_save(Edition(task=task, evaluation=evaluation, reason=reason, published=at), finals)


def combined_board(challenge: Challenge) -> Combined | None:
    """The latest published board across tasks. It is rounded, since a task's gold may still be secret."""
    editions = Edition.objects.filter(task__challenge=challenge, combined__isnull=False)
    return rounded_for_public(editions.order_by("pk").values_list("combined", flat=True).last())


def _locked_for_edition(task: Task) -> Task:
    """The challenge too, since an edition's combined board takes in the other tasks and the teams."""
    task.challenge.lock()
    return task.locked()


def _closed_phases(task: Task) -> list[Phase]:
    return [phase for phase in task.phases.all() if phase.ranked and has_closed(phase)]


def _current_finals(task: Task, phases: list[Phase]) -> list[Analysis] | None:
    """The final boards of these phases. None if one is behind the database."""
    evaluation = task.current
    if task.submissions.filter(Q(phase__in=phases) | Q(phase=None), status__in=UNFINISHED).exists():
        return None
    finals = []
    for phase in phases:
        analysis = working_analysis(phase, Part.FINAL, evaluation.pk)
        if (
            not analysis
            or snapshot_of(analysis)["members"] != lineup_of(phase, evaluation, Part.FINAL).members
        ):
            return None
        finals.append(analysis)
    return finals


def _edition_create(actor: Actor, task: Task, phases: list[Phase], reason: str) -> Edition:
    finals = _current_finals(task, phases)
    if finals is None:
        raise Conflict(STILL_WORKING)
    edition = _edition_save(Edition(task=task, evaluation=task.current, reason=reason), finals)
    audit(actor, task.challenge, "results published", f"{edition}. {reason}".strip())
    if edition.number == 1:
        _tell_teams(task, "the results are published", "See your rank, and which differences are real.")
    else:
        _tell_teams(task, f"edition {edition.number} of the results", f"Reason: {reason}")
    boards_refresh(task)
    return edition


def _edition_save(edition: Edition, finals: list[Analysis]) -> Edition:
    task = edition.task
    edition.number = task.editions.count() + 1
    edition.save()
    for analysis in finals:
        analysis_freeze(analysis, edition)
    task.published = task.published or edition.published
    task.save(update_fields=["published"])
    edition.combined = _combine(task.challenge)
    edition.save(update_fields=["combined"])
    return edition


def _combine(challenge: Challenge) -> Combined | None:
    """Teams are matched by identity, since one may have changed its name between two publications."""
    names = {team.pk: team.public_name for team in challenge.teams.filter(disqualification="")}
    results = {}
    for task in challenge.tasks.exclude(published=None):
        if analysis := headline_analysis(task):
            snapshot = snapshot_of(analysis)
            teams = {name: member["team"] for name, member in snapshot["members"].items()}
            result = results[task.slug] = snapshot["result"].copy()
            result["entries"] = [
                entry | {"name": names[team]}
                for entry in result["entries"]
                if (team := teams[entry["name"]]) in names
            ]
    return combine(results) if len(results) > 1 else None


def _tell_teams(task: Task, subject: str, body: str) -> None:
    to = participants(task.challenge)
    message_send(
        to=to, subject=f"{task.challenge}, {task}: {subject}", body=body, path=task.get_absolute_url()
    )
