"""What an analysis holds. Nothing here is fit to show before `visibility` has filtered it."""

import threading
from contextlib import suppress
from typing import TypedDict
from uuid import UUID

from cachetools import LRUCache

from heldout.challenges.models import Phase, Task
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


_snapshots: LRUCache[UUID, Snapshot] = LRUCache(SNAPSHOT_CACHE_SIZE, lambda s: 1 + len(s["members"]))
_snapshots_lock = threading.Lock()


def snapshot_of(analysis: Analysis) -> Snapshot:
    """Shared between requests: do not change it. Afterwards, `analysis.stamp` is this snapshot's."""
    with _snapshots_lock:
        snapshot = _snapshots.get(analysis.stamp)
    if snapshot is None:
        if "snapshot" in analysis.get_deferred_fields():
            # A worker may have replaced the snapshot since the row was read.
            analysis.refresh_from_db(fields=["snapshot", "stamp", "fingerprint", "updated"])
        snapshot = analysis.snapshot
        with _snapshots_lock, suppress(ValueError):
            _snapshots[analysis.stamp] = snapshot
    return snapshot


def working_analysis(phase: Phase, part: str, evaluation_id: int | None) -> Analysis | None:
    """The snapshot that follows the uploads. None until the board's first refresh under this evaluation."""
    return Analysis.objects.filter(
        board__phase=phase, board__part=part, evaluation=evaluation_id, frozen=False
    ).first()


def headline_analysis(task: Task) -> Analysis | None:
    """The task's result: the latest edition's board of the last competition phase."""
    published = Analysis.objects.filter(edition__task=task, board__phase__community=False)
    return published.order_by("edition__number", "board__phase__opens").last()
