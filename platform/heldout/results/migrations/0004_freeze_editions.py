"""Freezes what the editions of 0.1 show. That version looked it up afresh each time."""

import json
import math
import zipfile
from collections import defaultdict
from typing import Any

from django.core.files.storage import default_storage
from django.db import migrations


def freeze(apps: Any, schema_editor: Any) -> None:
    snapshots = apps.get_model("results", "Snapshot").objects
    for pk in list(snapshots.exclude(edition=None).values_list("pk", flat=True)):
        snapshot = snapshots.get(pk=pk)
        phase = snapshot.board.phase
        snapshot.titles = {
            "challenge": phase.task.challenge.title,
            "task": phase.task.title,
            "phase": phase.title,
        }
        snapshot.live = _reported_live_board(apps, snapshot) or _working_live_board(snapshots, snapshot)
        snapshot.save(update_fields=["titles", "live"])
        _credit(apps, snapshot)
    editions = apps.get_model("results", "Edition").objects
    for edition in editions.filter(combined__isnull=False):
        so_far = editions.filter(task__challenge=edition.task.challenge_id, pk__lte=edition.pk).order_by("pk")
        edition.combined["sources"] = {
            slug: {"title": title, "edition": number, "names": {}}
            for slug, title, number in so_far.values_list("task__slug", "task__title", "number")
        }
        edition.save(update_fields=["combined"])
    # They are kept only to save time, and the next refresh draws them by today's method.
    apps.get_model("results", "Resample").objects.all().delete()


def _reported_live_board(apps: Any, snapshot: Any) -> dict | None:
    """As the report has it that people can download, if that is built."""
    files = (
        apps.get_model("results", "Report").objects.filter(snapshot=snapshot).values_list("files", flat=True)
    )
    stored = files.first() or {}
    name = stored.get("released/report.zip") or stored.get("public/report.zip")
    if not name or not default_storage.exists(name):
        return None
    with default_storage.open(name) as file, zipfile.ZipFile(file) as archive:
        about = json.loads(archive.read("report/manifest.json"))["about"]
    history = [
        {"time": step["time"], "name": step["name"], "total": step["score"]} for step in about["history"]
    ]
    return {"ranks": about["live_ranks"], "history": history}


def _working_live_board(snapshots: Any, final: Any) -> dict:
    """As the report would have it if it were built now."""
    phase = final.board.phase
    earlier = snapshots.filter(
        evaluation=final.evaluation_id,
        frozen=False,
        board__part="live",
        board__phase__feedback__in=["guarded", "open"],
        board__phase__community=phase.community,
        board__phase__opens__lte=phase.opens,
    )
    live = earlier.order_by("board__phase__opens").last()
    if live is None:
        return {"ranks": {}, "history": []}
    content, ladder = live.content, live.content["ladder"]
    ranks = {entry["name"]: entry["rank"] for entry in content["result"]["entries"]}
    history = content["history"]
    if ladder:
        # A guarded board ranked by its rounded totals.
        digits = ladder["decimals"] or min(0, -math.floor(math.log10(ladder["step"])))
        sign = 1 if ladder["higher_is_better"] else -1
        shown = {e["name"]: sign * round(e["scores"]["total"], digits) for e in content["result"]["entries"]}
        ranks = {name: 1 + sum(other > total for other in shown.values()) for name, total in shown.items()}
        history = [move | {"total": round(move["total"], digits) + 0.0} for move in history]
    finalists = {_maker(member): name for name, member in final.content["members"].items()}
    names = {name: finalists.get(_maker(member)) for name, member in content["members"].items()}
    return {
        "ranks": {names[name]: rank for name, rank in ranks.items() if names[name]},
        "history": [move | {"name": names[move["name"]]} for move in history if names[move["name"]]],
    }


def _maker(member: dict) -> tuple:
    return member["team"], member["team"] or member["submission"]


def _credit(apps: Any, snapshot: Any) -> None:
    task = snapshot.board.phase.task
    challenge = task.challenge
    agreed = challenge.registrations.filter(named=True).values("user")
    authors = defaultdict(list)
    for member in challenge.memberships.filter(left=None, user__in=agreed, team__alias="").order_by("pk"):
        authors[member.team_id].append(member.user)
    links = apps.get_model("challenges", "ConsortiumLink").objects.order_by("pk")
    for link in links.filter(consortium__challenge=challenge, consortium__alias="", accepted=True):
        authors[link.consortium_id] += authors[link.team_id]
    write_ups = {write_up.team_id: write_up for write_up in task.write_ups.all()}
    real_names = dict(challenge.teams.values_list("pk", "name"))
    for name, member in snapshot.content["members"].items():
        if team := member["team"]:
            write_up = write_ups.get(team)
            credit = snapshot.credits.create(
                name=name,
                # A name that the team no longer has may have been an alias.
                is_alias=name != real_names[team],
                write_up=write_up.text if write_up else "",
                code_url=write_up.code_url if write_up else "",
            )
            for user in authors[team]:
                credit.people.create(
                    user=user,
                    name=user.full_name or user.username,
                    affiliation=user.affiliation,
                    orcid=user.orcid,
                )


class Migration(migrations.Migration):
    dependencies = [("results", "0003_snapshots_and_records")]

    operations = [migrations.RunPython(freeze, migrations.RunPython.noop)]
