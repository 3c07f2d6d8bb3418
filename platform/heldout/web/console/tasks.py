"""A task's set-up: its gold, its scoring, its design check and its settings."""

from copy import copy
from functools import partial
from typing import Any

import numpy as np
from django.http import HttpResponse
from django.shortcuts import redirect

from heldout.challenges import evaluations
from heldout.challenges.design import Reading, design_known, design_of, reading_of
from heldout.challenges.gold import gold_of
from heldout.challenges.models import Challenge, Task
from heldout.web.console import checklist
from heldout.web.console.base import accepted, confirmed, of_challenge, of_task, show, url
from heldout.web.console.scoring_form import ScoringForm
from heldout.web.console.task_forms import NewTaskForm, SplitForm, TaskForm
from heldout.web.console.versions import facts_of
from heldout.web.shortcuts import SignedInRequest, posted
from heldout_scoring.gold import Gold
from heldout_scoring.table import Floats


@of_challenge
def task_new(request: SignedInRequest, challenge: Challenge) -> HttpResponse:
    task = Task(challenge=challenge)
    initial = {} if challenge.tasks.exists() else {"title": challenge.title}
    form = NewTaskForm(posted(request), request.FILES or None, instance=task, initial=initial)
    create = partial(evaluations.task_create, actor=request.user, task=task)
    if accepted(request, form, lambda: create(gold_file=form.cleaned_data["gold"])):
        return redirect(url("gold", task))
    return show(
        request, "task_new", challenge, form=form, items=checklist.set_up(request.user, challenge, None)
    )


@of_task
def gold(request: SignedInRequest, task: Task) -> HttpResponse:
    reading = reading_of(actor=request.user, task=task)
    scored = gold_of(task.current)
    positives = int((scored.table.values == 1).sum()) if scored.kind == "certainty" else None
    corner = _corner(reading, scored)
    return show_step(
        request,
        "gold",
        task,
        corner=corner,
        positives=positives,
        facts=facts_of(task.current),
        **_spread(reading, task),
    )


@of_task
def scoring(request: SignedInRequest, task: Task) -> HttpResponse:
    form = ScoringForm(posted(request), request.FILES or None, task=task)

    def propose() -> None:
        given = form.cleaned_data
        evaluations.evaluation_propose(
            actor=request.user,
            task=task,
            scoring=form.scoring(),
            gold_file=given["gold"],
            reason=given.get("reason", ""),
        )

    if accepted(request, form, propose):
        task.refresh_from_db()
        following = "versions" if task.candidate else "gold" if form.cleaned_data["gold"] else "design"
        return redirect(url(following, task))
    return show_step(
        request, "scoring", task, form=form, **_spread(reading_of(actor=request.user, task=task), task)
    )


@of_task
def design(request: SignedInRequest, task: Task) -> HttpResponse:
    form = SplitForm(posted(request), instance=copy(task))
    save = partial(evaluations.task_update, actor=request.user, task=form.instance)
    if accepted(request, form, save, "The live share is saved."):
        return redirect(request.path)
    # The page comes at once, and asks for a check that is not known yet.
    find = design_of if "check" in request.GET else design_known
    return show_step(request, "design", task, form=form, design=find(actor=request.user, task=task))


@of_task
def settings(request: SignedInRequest, task: Task) -> HttpResponse:
    form = TaskForm(posted(request), instance=copy(task))
    save = partial(evaluations.task_update, actor=request.user, task=form.instance)
    if accepted(request, form, save, "The settings are saved."):
        return redirect(url("task_settings", form.instance))
    return show(request, "task_settings", task, form=form, deletable=not evaluations.has_entries(task))


@of_task
def delete(request: SignedInRequest, task: Task) -> HttpResponse:
    return confirmed(
        request,
        task,
        partial(evaluations.task_delete, actor=request.user, task=task),
        question=f"Delete the task {task}?",
        consequence="Its gold standard, phases, data files and baselines are deleted for good.",
        button="Delete the task",
        done="The task is deleted.",
        back=url("task_settings", task),
        then=url("overview", task.challenge),
    )


def show_step(request: SignedInRequest, template: str, task: Task, **context: Any) -> HttpResponse:
    """A page of the set-up, with the checklist for as long as that is unfinished."""
    items = checklist.unfinished_set_up(request.user, task.challenge, task)
    return show(request, template, task, items=items, **context)


def _corner(reading: Reading, scored: Gold) -> list[dict[str, Any]]:
    """In the file's order, which need not be that of the scored gold."""
    table, kept = reading.corner, set(scored.table.rows)

    def cells(row: str, values: Floats) -> list[dict[str, Any]]:
        labelled = scored.kind == "certainty" and row in kept
        labels = scored.table.select([row], table.columns).values[0] if labelled else np.zeros_like(values)
        texts = ("" if np.isnan(value) else f"{value:z.4g}".replace("-", "−") for value in values)
        return [{"text": text, "positive": label == 1} for text, label in zip(texts, labels, strict=True)]

    return [
        {"id": row, "ignored": row not in kept, "cells": cells(row, values)}
        for row, values in zip(table.rows, table.values, strict=True)
    ]


def _spread(reading: Reading, task: Task) -> dict[str, Any]:
    """The histogram, in hundredths of its frame. Heights are square roots, so that rare values show."""
    count, tallest = len(reading.histogram), max(reading.histogram)
    heights = [100 * (cells / tallest) ** 0.5 for cells in reading.histogram]
    bars = [{"x": 100 * i / count, "y": 100 - h, "height": h} for i, h in enumerate(heights) if h]
    threshold, span = task.current.threshold, reading.highest - reading.lowest
    cuts = [] if threshold is None else [-threshold, threshold]
    marks = [100 * (cut - reading.lowest) / span for cut in cuts if reading.lowest < cut < reading.highest]
    return {"reading": reading, "bars": bars, "bar_width": 85 / count, "marks": marks}
