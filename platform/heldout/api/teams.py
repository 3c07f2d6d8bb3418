"""Registrations, teams, invitations and consortia. Others' teams show only on the boards, by public name."""

from django.conf import settings
from django.db.models import Prefetch, Q, QuerySet
from django.http import Http404
from django.shortcuts import get_object_or_404
from drf_spectacular.utils import extend_schema
from rest_framework import serializers
from rest_framework.decorators import action
from rest_framework.mixins import ListModelMixin, RetrieveModelMixin
from rest_framework.permissions import IsAuthenticated
from rest_framework.request import Request
from rest_framework.response import Response

from heldout.api.base import Resource, no_content
from heldout.api.serializers import KnownFields, ReasonSerializer, Record
from heldout.challenges import teams
from heldout.challenges.access import registration_of, teams_of
from heldout.challenges.models import Challenge, ConsortiumLink, Invitation, Membership, Registration, Team


class RegistrationSerializer(Record):
    username = serializers.CharField(source="user.username", read_only=True)
    full_name = serializers.CharField(source="user.full_name", read_only=True)
    affiliation = serializers.CharField(source="user.affiliation", read_only=True)

    class Meta:
        model = Registration
        fields = ["id", "username", "full_name", "affiliation", "status", "accepted_rules", "named"]
        read_only_fields = ["status", "accepted_rules"]


class TeamSerializer(Record):
    members = serializers.SerializerMethodField(help_text="Usernames. A consortium has links instead.")

    class Meta:
        model = Team
        fields = ["id", "name", "alias", "public_name", "is_consortium", "disqualification", "members"]

    def get_members(self, team: Team) -> list[str]:
        return [membership.user.username for membership in team.memberships.all() if not membership.left]


class InvitationSerializer(serializers.Serializer):
    token = serializers.CharField()
    link = serializers.SerializerMethodField()
    challenge = serializers.CharField(source="challenge.slug")
    team = serializers.CharField(allow_null=True, help_text="Null for an invitation to the challenge itself.")
    invitee = serializers.CharField(source="__str__")
    created = serializers.DateTimeField()

    def get_link(self, invitation: Invitation) -> str:
        return settings.SITE_URL + invitation.get_absolute_url()


class InviteSerializer(KnownFields):
    team = serializers.IntegerField(
        default=None,
        allow_null=True,
        help_text="Your team. Organizers leave it out, to invite to the challenge.",
    )
    invitee = serializers.CharField(
        default="", allow_blank=True, help_text="A username or an address. Empty for whoever gets the link."
    )


class ConsortiumSerializer(KnownFields):
    name = serializers.CharField()
    teams = serializers.ListField(child=serializers.IntegerField(), default=list, help_text="To invite.")


class LinkSerializer(KnownFields):
    id = serializers.IntegerField(read_only=True)
    consortium = serializers.IntegerField(source="consortium_id")
    consortium_name = serializers.CharField(source="consortium.public_name", read_only=True)
    team = serializers.IntegerField(source="team_id")
    team_name = serializers.CharField(source="team.public_name", read_only=True)
    accepted = serializers.BooleanField(read_only=True)


class PeopleResource(Resource):
    topic = "teams"
    permission_classes = [IsAuthenticated]


class OwnPlace(PeopleResource):
    open_actions = {"registration", "register", "leave"}
    serializer_class = RegistrationSerializer

    def registration(self, request: Request, **path: str) -> Response:
        """Your registration, and whether it is approved."""
        if registration := registration_of(self.actor, self.challenge):
            return self.reply(registration)
        raise Http404

    def register(self, request: Request, **path: str) -> Response:
        """Accept the challenge's rules. Again, it changes only `named`."""
        return self.reply(teams.registration_create(user=self.actor, challenge=self.challenge, **self.body()))

    def leave(self, request: Request, **path: str) -> Response:
        """Leave your team. It keeps its submissions."""
        teams.team_leave(user=self.actor, challenge=self.challenge)
        return no_content()


class Registrations(ListModelMixin, PeopleResource):
    """Everyone who has accepted the rules."""

    serializer_class = RegistrationSerializer
    queryset = Registration.objects.none()

    def get_queryset(self) -> QuerySet[Registration]:
        return self.challenge.registrations.select_related("user")

    @extend_schema(request=None)
    @action(["POST"], detail=True)
    def approve(self, request: Request, **path: str) -> Response:
        """Let this person take part."""
        return self._decide(approved=True)

    @extend_schema(request=None)
    @action(["POST"], detail=True)
    def reject(self, request: Request, **path: str) -> Response:
        """Turn this person away, and take them off their team."""
        return self._decide(approved=False)

    def _decide(self, *, approved: bool) -> Response:
        registration = self.get_object()
        return self.reply(
            teams.registration_decide(actor=self.actor, registration=registration, approved=approved)
        )


class Teams(ListModelMixin, RetrieveModelMixin, PeopleResource):
    """Your team and its consortium. Organizers get every team."""

    open_actions = {"list", "retrieve", "create", "partial_update"}
    serializer_class = TeamSerializer
    queryset = Team.objects.none()

    def get_queryset(self) -> QuerySet[Team]:
        return self.teams.prefetch_related(Prefetch("memberships", Membership.objects.select_related("user")))

    def create(self, request: Request, **path: str) -> Response:
        """Create a team, with you as its first member."""
        team = self.edited(Team(challenge=self.challenge))
        return self.reply(teams.team_create(actor=self.actor, team=team), 201)

    def partial_update(self, request: Request, **path: str) -> Response:
        """Change its name or alias."""
        team = self.get_object()
        names = {"name": team.name, "alias": team.alias} | self.body()
        return self.reply(teams.team_rename(actor=self.actor, team=team, **names))

    @extend_schema(request=ReasonSerializer)
    @action(["POST"], detail=True)
    def disqualify(self, request: Request, **path: str) -> Response:
        """Take it off the boards. The team is told the reason."""
        team = self.get_object()
        return self.reply(teams.team_disqualify(actor=self.actor, team=team, **self.body(ReasonSerializer)))

    @extend_schema(request=ReasonSerializer)
    @action(["POST"], detail=True)
    def reinstate(self, request: Request, **path: str) -> Response:
        """Put it back on the boards. The team is told the reason."""
        team = self.get_object()
        return self.reply(teams.team_reinstate(actor=self.actor, team=team, **self.body(ReasonSerializer)))


class SentInvitations(ListModelMixin, PeopleResource):
    """Your team's open invitations or, for organizers, those to the challenge."""

    open_actions = {"list", "create"}
    serializer_class = InvitationSerializer
    queryset = Invitation.objects.none()

    def get_queryset(self) -> QuerySet[Invitation]:
        organized = Q(team=None, challenge__in=Challenge.objects.organized_by(self.actor))
        sent = self.challenge.invitations.filter(organized | Q(team__in=teams_of(self.actor)))
        return sent.select_related("team", "user")

    @extend_schema(request=InviteSerializer)
    def create(self, request: Request, **path: str) -> Response:
        """Invite someone."""
        challenge, body = self.challenge, self.body(InviteSerializer)
        team = None if body["team"] is None else self.team(body["team"])
        invitation = teams.invitation_create(
            actor=self.actor, challenge=challenge, team=team, invitee=body["invitee"]
        )
        return self.reply(invitation, 201)


class Invitations(ListModelMixin, PeopleResource):
    """The invitations that name you."""

    serializer_class = InvitationSerializer
    queryset = Invitation.objects.none()
    lookup_field, lookup_url_kwarg, lookup_value_converter = "token", "token", "slug"

    def get_queryset(self) -> QuerySet[Invitation]:
        return self.actor.invitations.select_related("challenge", "team")

    @extend_schema(request=None, responses={204: None})
    @action(["POST"], detail=True)
    def accept(self, request: Request, token: str) -> Response:
        """Accept it. To join a team, register for the challenge first."""
        teams.invitation_accept(user=self.actor, invitation=get_object_or_404(Invitation, token=token))
        return no_content()

    def destroy(self, request: Request, token: str) -> Response:
        """Decline it, or cancel one that you sent."""
        teams.invitation_delete(actor=self.actor, invitation=get_object_or_404(Invitation, token=token))
        return no_content()


class Consortia(PeopleResource):
    serializer_class = TeamSerializer

    @extend_schema(request=ConsortiumSerializer)
    def create(self, request: Request, **path: str) -> Response:
        """Create a consortium for a community phase. It is listed among the teams."""
        challenge, body = self.challenge, self.body(ConsortiumSerializer)
        invited = [self.team(pk) for pk in dict.fromkeys(body["teams"])]
        consortium = teams.consortium_create(
            actor=self.actor, challenge=challenge, name=body["name"], teams=invited
        )
        return self.reply(consortium, 201)


class ConsortiumLinks(ListModelMixin, PeopleResource):
    """Your team's invitations to consortia, and the teams of its consortium. Organizers get all."""

    open_actions = {"list", "accept", "decline"}
    serializer_class = LinkSerializer
    queryset = ConsortiumLink.objects.none()

    def get_queryset(self) -> QuerySet[ConsortiumLink]:
        links = ConsortiumLink.objects.filter(Q(team__in=self.teams) | Q(consortium__in=self.teams))
        return links.select_related("consortium", "team")

    def create(self, request: Request, **path: str) -> Response:
        """Invite one more team to a consortium."""
        body = self.body()
        consortium, team = self.team(body["consortium_id"]), self.team(body["team_id"])
        return self.reply(teams.consortium_invite(actor=self.actor, consortium=consortium, team=team), 201)

    @extend_schema(request=None, responses={204: None})
    @action(["POST"], detail=True)
    def accept(self, request: Request, **path: str) -> Response:
        """Join the consortium, for good."""
        teams.consortium_answer(actor=self.actor, link=self.get_object(), accept=True)
        return no_content()

    @extend_schema(request=None, responses={204: None})
    @action(["POST"], detail=True)
    def decline(self, request: Request, **path: str) -> Response:
        """Stay out of the consortium."""
        teams.consortium_answer(actor=self.actor, link=self.get_object(), accept=False)
        return no_content()
