"""Services for registrations, teams, invitations and consortia."""

from collections.abc import Iterable

from django.db import transaction
from django.db.models import Q
from django.utils import timezone

from heldout.accounts.messages import mail_queue, message_send
from heldout.accounts.models import User
from heldout.accounts.services import user_find
from heldout.challenges.access import (
    Actor,
    audit,
    is_organizer,
    require_member,
    require_organizer,
    require_participant,
    team_of,
    was_organizer,
)
from heldout.challenges.models import (
    Challenge,
    ConsortiumLink,
    Invitation,
    Membership,
    Phase,
    Registration,
    Team,
    Visibility,
)
from heldout.challenges.phases import has_closed
from heldout.challenges.refresh import boards_refresh
from heldout.common.errors import Conflict, LimitReached, NotAllowed
from heldout.common.records import save_valid
from heldout_scoring.errors import InvalidInput

# Invitations send mail, so a team's are bounded.
MAX_OPEN_INVITATIONS = 50
# The teams whose ladders one person may climb in a guarded phase.
MAX_LADDERS = 2


@transaction.atomic
def registration_create(*, user: User, challenge: Challenge, named: bool = False) -> Registration:
    """Accept the rules. Called again, it only changes whether the person agrees to be named."""
    visible = Challenge.objects.visible_to(user).filter(pk=challenge.pk).exists()
    if not visible or challenge.visibility == Visibility.DRAFT:
        raise NotAllowed("This challenge is not open to you.")
    _require_outsider(user, challenge)
    invited = user.invitations.filter(challenge=challenge, team=None)
    waits = challenge.requires_approval and not invited.exists()
    status = Registration.Status.PENDING if waits else Registration.Status.APPROVED
    registration, created = Registration.objects.update_or_create(
        challenge=challenge,
        user=user,
        defaults={"named": named},
        create_defaults={"named": named, "status": status},
    )
    invited.delete()
    if created and waits:
        body = f"{user} waits for your approval."
        message_send(
            to=challenge.organizers.all(), subject=f"{challenge}: a registration", body=body, path="/console/"
        )
    return registration


@transaction.atomic
def registration_decide(*, actor: Actor, registration: Registration, approved: bool) -> Registration:
    challenge, user = registration.challenge, registration.user
    require_organizer(actor, challenge)
    challenge.lock()
    registration.status = Registration.Status.APPROVED if approved else Registration.Status.REJECTED
    registration.save(update_fields=["status"])
    if not approved:
        user.memberships.filter(challenge=challenge, left=None).update(left=timezone.now())
    audit(actor, challenge, f"registration {registration.status}", user)
    body = f"Your registration was {registration.status}."
    message_send(
        to=[user], subject=f"{challenge}: your registration", body=body, path=challenge.get_absolute_url()
    )
    return registration


@transaction.atomic
def team_create(*, actor: Actor, team: Team) -> Team:
    """The actor becomes its first member. The operator's teams, for imported entries, have none."""
    _team_save(team)
    if isinstance(actor, User):
        _join(actor, team)
    return team


@transaction.atomic
def team_rename(*, actor: Actor, team: Team, name: str, alias: str) -> Team:
    if isinstance(actor, User) and not is_organizer(actor, team.challenge):
        require_member(actor, team)
    team.challenge.lock()
    team.refresh_from_db()
    old_name, team.name, team.alias = team.name, name, alias
    _team_save(team)
    audit(actor, team.challenge, "team renamed", f"{old_name} is {team.name}, shown as {team.public_name}")
    boards_refresh(team.challenge)
    return team


@transaction.atomic
def team_leave(*, user: User, challenge: Challenge) -> None:
    """The team keeps its submissions, even if nobody is left on it."""
    if not user.memberships.filter(challenge=challenge, left=None).update(left=timezone.now()):
        raise Conflict("You are not on a team here.")


@transaction.atomic
def team_disqualify(*, actor: Actor, team: Team, reason: str) -> Team:
    return _set_standing(actor, team, "disqualified", reason)


@transaction.atomic
def team_reinstate(*, actor: Actor, team: Team, reason: str) -> Team:
    return _set_standing(actor, team, "reinstated", reason)


@transaction.atomic
def invitation_create(
    *, actor: Actor, challenge: Challenge, team: Team | None, invitee: str = ""
) -> Invitation:
    """Invite by username or by address. With neither, the link is for whoever first uses it."""
    _require_inviter(actor, challenge, team)
    if team and team.is_consortium:
        raise Conflict("A consortium is made of teams, which the organizers invite.")
    if team and team.invitations.count() >= MAX_OPEN_INVITATIONS:
        raise LimitReached("Your team has many open invitations. Cancel some first.")
    invitation = Invitation(challenge=challenge, team=team)
    if "@" in invitee:
        invitation.email = invitee.strip()
    elif invitee.strip():
        invitation.user = user_find(invitee)
    save_valid(invitation)
    if team is None:
        audit(actor, challenge, "invitation sent", invitation)
    subject, path = f"An invitation to {challenge}", invitation.get_absolute_url()
    body = f"You are invited to {f'the team {team} in ' if team else ''}{challenge}."
    if invitation.user:
        message_send(to=[invitation.user], subject=subject, body=body, path=path)
    else:
        mail_queue(to=[invitation.email], subject=subject, body=body, path=path)
    return invitation


@transaction.atomic
def invitation_accept(*, user: User, invitation: Invitation) -> None:
    """A team's invitation needs a registration first. The organizers' invitation allows one."""
    invitation.challenge.lock()
    claimable = Invitation.objects.filter(Q(user=None) | Q(user=user), pk=invitation.pk)
    if not claimable.update(user=user):
        raise NotAllowed("This invitation is used up, or is for someone else.")
    if invitation.team:
        _join(user, invitation.team)
        invitation.delete()


@transaction.atomic
def invitation_delete(*, actor: User, invitation: Invitation) -> None:
    """Declined by the invitee, or cancelled by those who could send it."""
    if invitation.user != actor:
        _require_inviter(actor, invitation.challenge, invitation.team)
    invitation.delete()


@transaction.atomic
def consortium_create(*, actor: Actor, challenge: Challenge, name: str, teams: Iterable[Team]) -> Team:
    require_organizer(actor, challenge)
    consortium = Team(challenge=challenge, name=name, is_consortium=True)
    _team_save(consortium)
    audit(actor, challenge, "consortium created", consortium)
    for team in teams:
        consortium_invite(actor=actor, consortium=consortium, team=team)
    return consortium


@transaction.atomic
def consortium_invite(*, actor: Actor, consortium: Team, team: Team) -> ConsortiumLink:
    challenge = consortium.challenge
    require_organizer(actor, challenge)
    if team.challenge != challenge or team.is_consortium or not consortium.is_consortium:
        raise InvalidInput("A consortium is made of this challenge's teams.")
    link, _ = ConsortiumLink.objects.get_or_create(consortium=consortium, team=team)
    audit(actor, challenge, "consortium invitation sent", link)
    body = f"Your team is invited to the consortium {consortium}."
    message_send(
        to=team.members(), subject=f"{challenge}: a consortium", body=body, path=challenge.get_absolute_url()
    )
    return link


@transaction.atomic
def consortium_answer(*, actor: Actor, link: ConsortiumLink, accept: bool) -> None:
    require_member(actor, link.team)
    link.team.challenge.lock()
    joined = link.team.consortium_links.filter(accepted=True).first()
    if joined and (accept or joined == link):
        raise Conflict("Your team has joined a consortium, and stays in it.")
    audit(actor, link.team.challenge, f"consortium {'joined' if accept else 'declined'}", link)
    if accept:
        link.accepted = True
        link.save()
    else:
        link.delete()


def _require_inviter(actor: Actor, challenge: Challenge, team: Team | None) -> None:
    if team:
        require_member(actor, team)
    else:
        require_organizer(actor, challenge)


def _require_outsider(user: User, challenge: Challenge) -> None:
    if is_organizer(user, challenge):
        raise NotAllowed("Organizers see the gold standard, so they cannot compete. Use another account.")


def _team_save(team: Team) -> None:
    team.challenge.lock()
    team.name, team.alias = " ".join(team.name.split()), " ".join(team.alias.split())
    others = team.challenge.teams.exclude(pk=team.pk).values_list("name", "alias")
    taken = {name.casefold() for names in others for name in names if name}
    for name in (team.name, team.alias):
        if name.casefold() in taken:
            raise InvalidInput(f"The name {name} is taken. Choose another.")
    save_valid(team)


def _join(user: User, team: Team) -> None:
    challenge = team.challenge
    require_participant(user, challenge)
    _require_outsider(user, challenge)
    if was_organizer(user, challenge) and challenge.tasks.filter(gold_released=None).exists():
        raise NotAllowed("You were an organizer here and could see the gold standard, so you cannot compete.")
    if current := team_of(user, challenge):
        raise Conflict(f"You are on the team {current}. Leave it first.")
    previous = user.memberships.filter(challenge=challenge).last()
    if previous and previous.team != team and previous.team.disqualification:
        raise NotAllowed("Your last team here is disqualified. Ask the organizers to reinstate it.")
    if previous:
        _require_few_ladders(user, team)
    Membership.objects.create(challenge=challenge, team=team, user=user, previous=previous)


def _require_few_ladders(user: User, team: Team) -> None:
    """A team's first upload always shows, so a new team for each upload would get round the ladder."""
    for phase in Phase.objects.filter(task__challenge=team.challenge):
        former = phase.submissions.filter(uploader=user).exclude(team=team).order_by().values("team")
        if phase.guarded and not has_closed(phase) and former.distinct().count() >= MAX_LADDERS:
            raise NotAllowed(
                f"You have uploaded for {MAX_LADDERS} teams in {phase.task}, {phase}. "
                "Until it closes, you can only go back to one of them."
            )


def _set_standing(actor: Actor, team: Team, standing: str, reason: str) -> Team:
    challenge = team.challenge
    require_organizer(actor, challenge)
    if not reason.strip():
        raise InvalidInput("Give a reason. The team will be told.")
    challenge.lock()
    team.disqualification = reason.strip() if standing == "disqualified" else ""
    team.save(update_fields=["disqualification"])
    audit(actor, challenge, f"team {standing}", f"{team}: {reason}")
    body = f"Your team {team} was {standing}. Reason: {reason}"
    message_send(
        to=team.members(), subject=f"{challenge}: {standing}", body=body, path=challenge.get_absolute_url()
    )
    boards_refresh(challenge)
    return team
