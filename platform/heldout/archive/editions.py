"""A task's editions, into and out of its YAML."""

from collections.abc import Mapping

from heldout.accounts.models import User
from heldout.archive.rows import aware, named
from heldout.archive.spec import EditionSpec, MemberSpec
from heldout.boards.snapshots import Member, snapshot_of
from heldout.challenges.models import Evaluation, Task
from heldout.editions.publication import edition_restore
from heldout.results.models import Edition
from heldout.submissions.models import Submission


def edition_spec(edition: Edition) -> EditionSpec:
    boards = {
        analysis.board.phase.slug: {
            name: MemberSpec(entry=m["submission"], baseline=m["team"] is None, uploads=m["uploads"])
            for name, m in snapshot_of(analysis)["members"].items()
        }
        for analysis in edition.analyses.select_related("board__phase").order_by("pk")
    }
    return EditionSpec(
        version=edition.evaluation.number, published=edition.published, reason=edition.reason, boards=boards
    )


def edition_import(
    task: Task,
    spec: EditionSpec,
    versions: Mapping[int, Evaluation],
    entries: Mapping[int | None, Submission],
) -> None:
    """`versions` and `entries` are by the numbers that the file gives them."""
    phases = {phase.slug: phase for phase in task.phases.all()}
    boards = {}
    for slug, members in spec.boards.items():
        board = boards[named(phases, slug, "phase")] = dict[str, Member]()
        for name, member in members.items():
            entry = named(entries, member.entry, "entry")
            team = None if member.baseline else entry.team_id
            received = entry.received.isoformat()
            board[name] = Member(submission=entry.pk, team=team, received=received, uploads=member.uploads)
    evaluation, at = named(versions, spec.version, "version"), aware(spec.published, task.challenge.zone)
    edition_restore(task, evaluation, boards, reason=spec.reason, at=at)


def credits_import(task: Task, specs: list[EditionSpec], users: Mapping[str, User]) -> None:
    """The editions' authors and write-ups, once the challenge's people are restored."""
