"""Teams' accounts of their methods."""

from django.db.models import QuerySet
from rest_framework import serializers
from rest_framework.mixins import ListModelMixin, RetrieveModelMixin
from rest_framework.permissions import IsAuthenticated
from rest_framework.request import Request
from rest_framework.response import Response

from heldout.api.base import Resource
from heldout.api.serializers import Record
from heldout.submissions.entries import write_up_save
from heldout.submissions.models import WriteUp


class WriteUpSerializer(Record):
    team = serializers.IntegerField(source="team_id", read_only=True)

    class Meta:
        model = WriteUp
        fields = ["team", "text", "code_url"]


class WriteUps(ListModelMixin, RetrieveModelMixin, Resource):
    """Your team's account of its method. Organizers get those of every team."""

    topic = "submissions"
    open_actions = {"list", "retrieve", "update"}
    permission_classes = [IsAuthenticated]
    serializer_class = WriteUpSerializer
    queryset = WriteUp.objects.none()
    lookup_field = lookup_url_kwarg = "team"

    def get_queryset(self) -> QuerySet[WriteUp]:
        return self.task.write_ups.filter(team__in=self.teams).order_by("team")

    def stored(self) -> WriteUp | None:
        return self.get_queryset().filter(team=self.kwargs["team"]).first()

    def update(self, request: Request, team: int, **path: str) -> Response:
        """Write it, or replace it. It is published with the results."""
        task, own = self.task, self.team(team)
        fields = {"text": "", "code_url": ""} | self.body()
        return self.reply(write_up_save(actor=self.actor, task=task, team=own, **fields))
