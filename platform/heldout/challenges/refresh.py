"""How this layer says that boards are out of date. The workers find out what changed."""

from heldout.challenges.models import Challenge, Refresh, Task


def boards_refresh(scope: Challenge | Task) -> None:
    lookup = "phase__task" if isinstance(scope, Task) else "phase__task__challenge"
    for refresh in Refresh.objects.filter(**{lookup: scope}).order_by("pk"):
        refresh.request()
