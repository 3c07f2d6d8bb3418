"""What any page can say of a team's entries and extensions."""

from typing import Any

from django import template

from heldout.challenges.access import acts_for
from heldout.challenges.models import Allowance, Challenge, Phase, Task, Team
from heldout.submissions.allowances import running_extensions
from heldout.web.entries import team_entries

register = template.Library()


@register.inclusion_tag("web/_which_upload.html", takes_context=True)
def which_upload(context: template.Context, phase: Phase, own_team: int) -> dict[str, Any]:
    """Goes under the viewer's rank: the upload behind it, the final entry, and a warning if they differ."""
    return {"entries": team_entries(context["request"].user, phase, Team.objects.get(pk=own_team))}


@register.simple_tag(takes_context=True)
def own_extensions(context: template.Context, task: Task) -> list[Allowance]:
    viewer = context["request"].user
    return running_extensions(Allowance.objects.filter(acts_for(viewer, "team"), phase__task=task))


@register.simple_tag
def all_extensions(challenge: Challenge) -> list[Allowance]:
    """For organizers alone."""
    return running_extensions(Allowance.objects.filter(phase__task__challenge=challenge))
