from django import template
from django.utils.safestring import SafeString

from heldout.web.console.base import url
from heldout.web.templatetags.heldout import tab

register = template.Library()


@register.simple_tag(takes_context=True)
def console_url(context: template.Context, name: str) -> str:
    """The address of a console page of the task being shown or, with no task, of the challenge."""
    return url(name, context.get("task") or context["challenge"])


@register.simple_tag(takes_context=True)
def console_tab(context: template.Context, name: str, label: str) -> SafeString:
    return tab(context, console_url(context, name), label)
