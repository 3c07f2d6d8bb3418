"""What a report says besides its numbers, and which versions of it exist."""

import hashlib
from dataclasses import replace
from datetime import datetime
from typing import Literal

from heldout.boards.snapshots import snapshot_of
from heldout.challenges.models import Part
from heldout.challenges.models.phase import LIVE_FEEDBACK
from heldout.disclosure.projection import project
from heldout.editions.credits import Citation, team_credits
from heldout.results.models import Analysis
from heldout_scoring.report.about import About, Step

# public: nothing of the gold's cells. released: the gold and the entries too. complete: the near copies too.
Version = Literal["public", "released", "complete"]


def about_of(analysis: Analysis) -> About:
    """The part that people can still change after publication: titles, write-ups and authors."""
    phase, edition = analysis.board.phase, analysis.edition
    task = phase.task
    teams = {
        member["team"]: name for name, member in snapshot_of(analysis)["members"].items() if member["team"]
    }
    return About(
        title=f"{task.challenge}: {task}",
        edition=f"{phase}, {f'edition {edition.number}' if edition else 'draft'}",
        address=Citation(edition, phase).address if edition else "",
        citation=str(Citation(edition, phase)) if edition else "",
        teams=tuple(team_credits(task, teams).values()),
    )


def about_digest(about: About) -> str:
    """Without the site's address, on which a worker and a web server may disagree."""
    teams = sorted(about.teams, key=lambda team: team.name)
    return hashlib.sha256(repr([about.title, about.edition, teams]).encode()).hexdigest()


def with_live_board(about: About, analysis: Analysis) -> About:
    """Adds the last live board that led up to this one, as teams saw it."""
    phase = analysis.board.phase
    live = (
        Analysis.objects.filter(evaluation=analysis.evaluation_id, frozen=False, board__part=Part.LIVE)
        .filter(board__phase__community=phase.community, board__phase__opens__lte=phase.opens)
        .filter(board__phase__feedback__in=LIVE_FEEDBACK)
        .order_by("board__phase__opens")
        .last()
    )
    if live is None:
        return about
    board = project(snapshot_of(live), "guarded" if snapshot_of(live)["ladder"] else "full")
    # A team may have changed its name since, so entries are matched by who made them.
    final = {
        (m["team"], m["team"] or m["submission"]): name
        for name, m in snapshot_of(analysis)["members"].items()
    }
    names = {e["name"]: final.get((e["team"], e["team"] or e["submission"])) for e in board["entries"]}
    return replace(
        about,
        live_ranks={name: entry["rank"] for entry in board["entries"] if (name := names[entry["name"]])},
        history=tuple(
            Step(datetime.fromisoformat(step["time"]), name, step["total"])
            for step in board["history"]
            if (name := names[step["name"]])
        ),
    )
