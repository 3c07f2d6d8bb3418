"""How many uploads a team has left. It is always counted in the database."""

from dataclasses import dataclass
from datetime import datetime, time, timedelta

from django.db.models import Q

from heldout.challenges.models import Membership, Phase, Team
from heldout.challenges.phases import local_time
from heldout.common.errors import LimitReached
from heldout_scoring.secrecy.ladder import DEFAULT_UPLOADS


@dataclass(frozen=True)
class Quota:
    """None means no limit."""

    left_today: int | None
    left_in_total: int | None
    # The next midnight in the challenge's time zone, if there is a daily limit.
    resets: datetime | None

    @property
    def left(self) -> int | None:
        return min((n for n in (self.left_today, self.left_in_total) if n is not None), default=None)


def total_limit(phase: Phase) -> int | None:
    """A ladder guards the gold only for so many uploads, so a guarded board always has a limit."""
    return phase.total_quota or (DEFAULT_UPLOADS if phase.guarded else None)


def quota_of(phase: Phase, team: Team, at: datetime) -> Quota:
    total, daily = total_limit(phase), phase.daily_quota
    if total is None and daily is None:
        return Quota(None, None, None)
    zone = phase.task.challenge.zone
    day = at.astimezone(zone).date()
    midnight, resets = (datetime.combine(day + timedelta(days), time(), zone) for days in (0, 1))
    used = list(phase.submissions.charged().filter(_seen_by(team)).values_list("received", flat=True))
    used_today = sum(midnight <= received < resets for received in used)
    allowances = list(phase.allowances.filter(team=team).values_list("extra_uploads", "granted"))
    extra = sum(uploads for uploads, _ in allowances)
    # An extra upload also lifts the daily limit, on the day that it is granted.
    extra_today = sum(uploads for uploads, granted in allowances if granted >= midnight)
    return Quota(
        left_today=None if daily is None else max(0, daily + extra_today - used_today),
        left_in_total=None if total is None else max(0, total + extra - len(used)),
        resets=None if daily is None else resets,
    )


def require_quota(phase: Phase, team: Team, at: datetime) -> None:
    quota = quota_of(phase, team, at)
    if quota.left_in_total == 0:
        raise LimitReached(f"Your team has used all its uploads in {phase}.")
    if quota.left_today == 0 and quota.resets:
        raise LimitReached(
            f"Your team has used today's uploads. More come on {local_time(phase.task, quota.resets)}."
        )


def _seen_by(team: Team) -> Q:
    """The team's own uploads, and those that its members' earlier teams had made when they left."""
    seen = Q(team=team)
    followed: set[int] = set()
    moves = Membership.objects.exclude(previous=None).select_related("previous")
    pending = list(moves.filter(team=team))
    while pending:
        earlier = pending.pop().previous
        if earlier and earlier.pk not in followed:
            followed.add(earlier.pk)
            seen |= Q(team=earlier.team_id, received__lte=earlier.left)
            pending += moves.filter(team=earlier.team_id, joined__lte=earlier.left)
    return seen
