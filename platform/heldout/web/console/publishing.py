"""Corrections, publication and the release of the gold."""

from functools import partial

from django.forms import Form
from django.http import HttpResponse
from django.shortcuts import get_object_or_404

from heldout.challenges.models import Task
from heldout.results import publication
from heldout.web.console.base import confirmed, of_task, show, url
from heldout.web.console.forms import ReasonForm
from heldout.web.console.phases import schedule
from heldout.web.shortcuts import SignedInRequest, paginate


@of_task
def versions(request: SignedInRequest, task: Task) -> HttpResponse:
    preview = publication.correction_preview(actor=request.user, task=task) if task.candidate else None
    changes = [(phase, change) for phase, rows in (preview or {}).items() for change in rows]
    # Those that move come first.
    changes.sort(key=lambda row: row[1].old_rank == row[1].new_rank)
    return show(
        request,
        "versions",
        task,
        busy=preview is None,
        page=paginate(request, changes),
        moved=sum(change.old_rank != change.new_rank for _, change in changes),
        versions=task.evaluations.defer("split").reverse(),
    )


@of_task
def correction_apply(request: SignedInRequest, task: Task, number: int) -> HttpResponse:
    """The address names the version, so that one never applies another than the one that was previewed."""
    candidate = get_object_or_404(task.evaluations, number=number, pk=task.candidate_id)
    edition = " The results are published again, as a new edition." if task.published else ""
    return confirmed(
        request,
        task,
        partial(publication.correction_apply, actor=request.user, task=task),
        question=f"Apply version {number}?",
        consequence=f"All scores, tests and crowds switch to it at once.{edition} "
        f"The teams are told your reason: “{candidate.reason}”",
        button="Apply the correction",
        done="The correction is applied.",
        back=url("versions", task),
    )


@of_task
def correction_discard(request: SignedInRequest, task: Task, number: int) -> HttpResponse:
    get_object_or_404(task.evaluations, number=number, pk=task.candidate_id)
    return confirmed(
        request,
        task,
        partial(publication.correction_discard, actor=request.user, task=task),
        question=f"Discard version {number}?",
        consequence="The scoring stays as it is, and the teams hear nothing.",
        button="Discard the correction",
        done="The correction is discarded.",
        back=url("versions", task),
    )


@of_task
def results(request: SignedInRequest, task: Task) -> HttpResponse:
    obstacle = publication.publication_obstacle(task)
    return show(
        request,
        "results",
        task,
        rows=[row for row in schedule(task) if row["phase"].ranked],
        obstacle=obstacle,
        busy=obstacle == publication.STILL_WORKING,
        unpublished=publication.unpublished_phases(task),
        editions=task.editions.select_related("evaluation").defer("combined").reverse(),
    )


@of_task
def publish(request: SignedInRequest, task: Task) -> HttpResponse:
    return confirmed(
        request,
        task,
        partial(publication.task_publish, actor=request.user, task=task),
        question="Publish a new edition?" if task.published else f"Publish the results of {task}?",
        consequence="Everyone who can see the challenge sees the final ranks and the scoring plan, and the "
        "teams are told. An edition is never changed or withdrawn; a correction makes the next one.",
        button="Publish the results",
        done="The results are published.",
        back=url("results", task),
        form_class=ReasonForm if task.published else Form,
    )


@of_task
def release(request: SignedInRequest, task: Task) -> HttpResponse:
    return confirmed(
        request,
        task,
        partial(publication.gold_release, actor=request.user, task=task),
        question=f"Release the gold standard of {task}?",
        consequence="Everyone who can see the challenge can download it. This cannot be undone, and no "
        "ranked phase can follow, not even a community phase.",
        button="Release the gold",
        done="The gold standard is released.",
        back=url("results", task),
    )
