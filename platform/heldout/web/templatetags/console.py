from django import template
from django.utils.safestring import SafeString

from heldout.web.console.base import url
from heldout.web.templatetags.heldout import tab

register = template.Library()


@register.simple_tag(takes_context=True)
def console_url(context: template.Context, name: str) -> str:
    """Of a page of the task at hand, or else of the challenge."""
    return url(name, context.get("task") or context["challenge"])


@register.simple_tag(takes_context=True)
def console_tab(context: template.Context, name: str, label: str) -> SafeString:
    return tab(context, console_url(context, name), label)
