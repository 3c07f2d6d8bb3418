"""Which submissions stand on a board."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from datetime import datetime
from itertools import takewhile
from typing import NamedTuple

from django.db.models import FilteredRelation, Q

from heldout.boards.snapshots import Member, Step, snapshot_of, working_analysis
from heldout.challenges.gold import ladder_of
from heldout.challenges.models import Evaluation, Part, Phase
from heldout.jobs.models import Status
from heldout.results.models import Analysis
from heldout.submissions.entries import final_entries
from heldout.submissions.models import Submission
from heldout_scoring.scores import total_higher_is_better
from heldout_scoring.secrecy.ladder import Ladder

# The chart of progress keeps this many steps of each team: the first, and the latest ones.
HISTORY_STEPS = 10


class Upload(NamedTuple):
    id: int
    team: int
    status: str
    withdrawn: datetime | None
    received: datetime
    total: float


@dataclass(frozen=True)
class Lineup:
    members: dict[str, Member]
    history: list[Step]
    ladder: Ladder | None


def uploads_by_team(
    phase: Phase, evaluation: Evaluation, part: str, teams: Iterable[int | None] | None = None
) -> dict[int, list[Upload]]:
    """In order of receipt. `total` is None for an upload that is not scored yet."""
    condition = Q(scores__evaluation=evaluation, scores__part=part)
    submissions = phase.submissions.charged().filter(**{} if teams is None else {"team__in": teams})
    rows = submissions.annotate(score=FilteredRelation("scores", condition=condition)).values_list(
        "pk", "team", "status", "withdrawn", "received", "score__total"
    )
    uploads = defaultdict(list)
    for upload in map(Upload._make, rows):
        uploads[upload.team].append(upload)
    return uploads


def ladder_walk(ladder: Ladder, uploads: Sequence[Upload]) -> dict[int, Upload]:
    """By upload id, the upload that is held after it. It stops at the first without a score."""
    scored = list(takewhile(_is_scored, uploads))
    held = ladder.held([upload.total for upload in scored])
    return {upload.id: scored[index] for upload, index in zip(scored, held, strict=True)}


def lineup_of(phase: Phase, evaluation: Evaluation, part: str) -> Lineup:
    uploads = uploads_by_team(phase, evaluation, part)
    ladder = None if part == Part.FINAL else ladder_of(phase, evaluation)
    finals = final_entries(phase) if part == Part.FINAL else {}
    higher_is_better = total_higher_is_better(evaluation.plan)
    members = dict(_references(phase, evaluation))
    history: list[Step] = []
    for team in phase.task.challenge.teams.filter(disqualification=""):
        own = uploads.get(team.pk, [])
        if part == Part.FINAL:
            steps = [upload for upload in own if upload.id == finals.get(team.pk) and _is_scored(upload)]
        elif ladder:
            steps = list(dict.fromkeys(ladder_walk(ladder, own).values()))
        else:
            steps = list(_records(own, higher_is_better))
        if not steps:
            continue
        name = _free_name(team.public_name, members)
        entry = steps[-1]
        members[name] = Member(
            submission=entry.id, team=team.pk, received=entry.received.isoformat(), uploads=len(own)
        )
        if part != Part.FINAL:
            kept = steps[:1] + steps[1:][1 - HISTORY_STEPS :]
            history += [Step(time=step.received.isoformat(), name=name, total=step.total) for step in kept]
    return Lineup(members, sorted(history, key=lambda step: step["time"]), ladder)


def _is_scored(upload: Upload) -> bool:
    return upload.status == Status.DONE and upload.total is not None


def _records(uploads: Sequence[Upload], higher_is_better: bool) -> Iterator[Upload]:
    """Each upload that was the team's best so far."""
    sign, best = 1 if higher_is_better else -1, None
    for upload in uploads:
        if _is_scored(upload) and not upload.withdrawn and (best is None or sign * (upload.total - best) > 0):
            best = upload.total
            yield upload


def _references(phase: Phase, evaluation: Evaluation) -> Iterator[tuple[str, Member]]:
    """The baselines and, for a community phase, the entry that won the competition."""
    baselines = Submission.objects.filter(task=phase.task, baseline__isnull=False, status=Status.DONE)
    for pk, name, received in baselines.values_list("pk", "baseline__name", "received"):
        yield name, Member(submission=pk, team=None, received=received.isoformat(), uploads=1)
    if phase.community and phase.task.published and (competition := _competition(phase, evaluation)):
        snapshot = snapshot_of(competition)
        winner = next((e["name"] for e in snapshot["result"]["entries"] if e["role"] == "team"), None)
        if winner:
            yield f"{winner} (competition winner)", snapshot["members"][winner] | {"team": None}


def _competition(phase: Phase, evaluation: Evaluation) -> Analysis | None:
    """Not the published board: a correction or a disqualification may change the next edition's winner."""
    last = [other for other in phase.task.phases.all() if other.competition][-1]
    return working_analysis(last, Part.FINAL, evaluation.pk)


def _free_name(name: str, taken: dict[str, Member]) -> str:
    while name in taken:
        name += " (team)"
    return name
