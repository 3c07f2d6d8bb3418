"""Which board a request means: a task, a phase, perhaps an edition, and whether it is the organizers' own."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property, wraps
from typing import Any
from urllib.parse import urlencode

from django.db.models import OuterRef, Subquery
from django.http import Http404, HttpRequest, HttpResponse, HttpResponseBase
from django.shortcuts import render
from django.utils.cache import patch_cache_control
from django.views.decorators.http import require_safe

from heldout.challenges.access import memberships_of, team_of
from heldout.challenges.models import Phase, Task
from heldout.disclosure.visibility import Disclosure, default_phase, disclosure
from heldout.web.results.board import Board, board_of
from heldout.web.shortcuts import fetch_task

MAX_EDITION_DIGITS = 6


@dataclass(frozen=True)
class Scope:
    request: HttpRequest
    task: Task
    shown: Disclosure
    # The edition that was asked for, as opposed to the latest.
    edition: int | None

    @property
    def phase(self) -> Phase:
        return self.shown.phase

    @property
    def ranked_phases(self) -> list[Phase]:
        return [phase for phase in self.task.phases.all() if phase.ranked]

    @cached_property
    def own_team(self) -> int | None:
        if not self.phase.community:
            return getattr(self.task, "own_team", None)
        consortium = team_of(self.request.user, self.task.challenge, consortium=True)
        return consortium.pk if consortium else None

    @property
    def choices(self) -> dict[str, str | int]:
        chosen = {"phase": self.phase.slug, "edition": self.edition, "exact": int(self.shown.private)}
        return {name: value for name, value in chosen.items() if value}

    @cached_property
    def query(self) -> str:
        """What a link adds to stay on this board."""
        return f"?{urlencode(self.choices)}"

    @cached_property
    def base(self) -> str:
        return self.task.get_absolute_url()

    @cached_property
    def board(self) -> Board | None:
        return board_of(self.shown, f"{self.base}entries/", self.query)

    def render(self, template: str, **context: Any) -> HttpResponse:
        context |= {"scope": self, "task": self.task, "phase": self.phase, "shown": self.shown}
        return render(self.request, f"results/{template}.html", context)


def board_view(view: Callable[..., HttpResponseBase]) -> Callable[..., HttpResponseBase]:
    """The view gets a Scope in place of the request and the slugs."""

    @require_safe
    @wraps(view)
    def scoped(request: HttpRequest, challenge: str, task: str, **path: Any) -> HttpResponseBase:
        found = fetch_task(request, challenge, task, **_own_team(request))
        edition = str(path.pop("edition", request.GET.get("edition", "")))
        if edition and not (edition.isdecimal() and len(edition) <= MAX_EDITION_DIGITS and int(edition)):
            raise Http404
        number = int(edition) if edition else None
        phase = phase_asked(request, found)
        if phase is None:
            return render(request, "results/no_phase.html", {"task": found})
        shown = disclosure(request.user, phase, exact=request.GET.get("exact") == "1", edition=number)
        if number and not (shown.edition or shown.private):
            raise Http404
        response = view(Scope(request, found, shown, number), **path)
        patch_cache_control(response, private=True, no_cache=True)
        return response

    return scoped


def phase_asked(request: HttpRequest, task: Task) -> Phase | None:
    """None if the task has no phase yet."""
    if "phase" not in request.GET:
        return default_phase(task)
    for phase in task.phases.all():
        if phase.slug == request.GET["phase"]:
            return phase
    raise Http404


def _own_team(request: HttpRequest) -> dict[str, Subquery]:
    """The viewer's team comes with the task, to save a query."""
    if not request.user.is_authenticated:
        return {}
    own = memberships_of(request.user).filter(challenge=OuterRef("challenge"))
    return {"own_team": Subquery(own.order_by().values("team"))}
