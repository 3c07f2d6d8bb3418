"""A challenge's teams and people, into and out of its YAML. Passwords, tokens and invitations stay behind."""

from collections.abc import Mapping

from django.db.models import Q

from heldout.accounts.models import User
from heldout.archive.rows import named, row_from, spec_from
from heldout.archive.spec import MembershipSpec, PersonSpec, TeamSpec
from heldout.challenges.access import OPERATOR
from heldout.challenges.models import Challenge, ConsortiumLink, Membership, Registration, Team
from heldout.challenges.teams import team_create
from heldout.common.records import save_valid
from heldout_scoring.errors import Fault, InvalidInput


def team_specs(challenge: Challenge) -> list[TeamSpec]:
    return [
        spec_from(
            TeamSpec,
            team,
            consortium={link.team.public_name: link.accepted for link in team.links.all()}
            if team.is_consortium
            else None,
        )
        for team in challenge.teams.prefetch_related("links__team")
    ]


def person_specs(challenge: Challenge) -> list[PersonSpec]:
    organizers = set(challenge.organizers.all())
    users = User.objects.filter(Q(registrations__challenge=challenge) | Q(organized_challenges=challenge))
    people = {
        u.pk: spec_from(PersonSpec, u, organizer=u in organizers) for u in users.distinct().order_by("pk")
    }
    for registration in challenge.registrations.values("user", "status", "accepted_rules", "named"):
        pk = registration["user"]
        people[pk] = people[pk].model_copy(update={k: v for k, v in registration.items() if k != "user"})
    for membership in challenge.memberships.select_related("team"):
        people[membership.user_id].memberships.append(
            spec_from(MembershipSpec, membership, team=membership.team.public_name)
        )
    return list(people.values())


def teams_restore(challenge: Challenge, specs: list[TeamSpec]) -> dict[str, Team]:
    """By name and by alias. Two teams may share a name, but never the one that the boards show."""
    rows = [
        row_from(Team, spec, None, challenge=challenge, is_consortium=spec.consortium is not None)
        for spec in specs
    ]
    # The names are taken before saving tidies their spaces.
    teams = {team.name: team for team in rows} | {team.public_name: team for team in rows}
    for team in rows:
        team_create(actor=OPERATOR, team=team)
    for spec, consortium in zip(specs, rows, strict=True):
        for name, accepted in (spec.consortium or {}).items():
            save_valid(
                ConsortiumLink(consortium=consortium, team=named(teams, name, "team"), accepted=accepted)
            )
    return teams


def people_restore(
    challenge: Challenge, specs: list[PersonSpec], teams: Mapping[str, Team]
) -> dict[str, User]:
    users = {}
    for spec in specs:
        user = users[spec.username] = _account(spec)
        if spec.organizer:
            challenge.organizers.add(user)
        if spec.status:
            save_valid(row_from(Registration, spec, challenge.zone, challenge=challenge, user=user))
        elif spec.memberships:
            raise InvalidInput(f"{spec.username} is on a team, and so needs a status.")
        previous = None
        for membership in spec.memberships:
            team = named(teams, membership.team, "team")
            previous = row_from(
                Membership,
                membership,
                challenge.zone,
                challenge=challenge,
                team=team,
                user=user,
                previous=previous,
            )
            save_valid(previous)
            if previous.previous and previous.previous.left is None:
                raise InvalidInput(f"{spec.username} is on two teams at once.")
    return users


def _account(spec: PersonSpec) -> User:
    """A new account has no password. Its owner sets one through "Forgot password"."""
    user = User.objects.filter(username__iexact=spec.username).first()
    if user is None:
        user = row_from(User, spec, None)
        user.set_unusable_password()
        save_valid(user)
    elif spec.email and user.email.casefold() != spec.email.casefold():
        cause = f"The username {spec.username} belongs to someone with another address on this site."
        raise InvalidInput(Fault(cause, "Change it in the challenge file."))
    return user
