"""What an analysis holds. Nothing here is fit to show before `visibility` has filtered it."""

import threading
from typing import TypedDict

from cachetools import LRUCache, cached

from heldout.challenges.models import Task
from heldout.results.models import Analysis
from heldout_scoring import results

# Measured in entries.
SNAPSHOT_CACHE_SIZE = 5000


class Member(TypedDict):
    submission: int
    # None for a baseline.
    team: int | None
    received: str
    uploads: int


class Step(TypedDict):
    """A team's entry on the board changed."""

    time: str
    name: str
    total: float


class Snapshot(TypedDict):
    result: results.Analysis
    # By entry name.
    members: dict[str, Member]
    history: list[Step]
    # The fields of the Ladder that chose the members, if one did.
    ladder: dict | None


@cached(
    LRUCache(SNAPSHOT_CACHE_SIZE, getsizeof=lambda snapshot: 1 + len(snapshot["members"])),
    key=lambda analysis: analysis.stamp,
    lock=threading.Lock(),
)
def snapshot_of(analysis: Analysis) -> Snapshot:
    """Shared between requests: do not change it."""
    return analysis.snapshot


def headline_analysis(task: Task) -> Analysis | None:
    """The task's result: the latest edition's board of the last competition phase."""
    published = Analysis.objects.filter(edition__task=task, board__phase__community=False)
    return published.order_by("edition__number", "board__phase__opens").last()
