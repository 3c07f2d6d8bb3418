"""What any page can say of a team's entries and extensions."""

from django import template

from heldout.challenges.access import acts_for
from heldout.challenges.models import Allowance, Challenge, Task
from heldout.submissions.allowances import running_extensions

register = template.Library()


@register.simple_tag(takes_context=True)
def own_extensions(context: template.Context, task: Task) -> list[Allowance]:
    viewer = context["request"].user
    return running_extensions(Allowance.objects.filter(acts_for(viewer, "team"), phase__task=task))


@register.simple_tag
def all_extensions(challenge: Challenge) -> list[Allowance]:
    """For organizers alone."""
    return running_extensions(Allowance.objects.filter(phase__task__challenge=challenge))
