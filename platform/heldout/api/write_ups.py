"""Teams' accounts of their methods, with their attachments and reviews."""

from typing import Any

from django.db.models import QuerySet
from django.http import FileResponse
from django.shortcuts import get_object_or_404
from drf_spectacular.utils import extend_schema
from rest_framework import serializers
from rest_framework.decorators import action
from rest_framework.mixins import ListModelMixin, RetrieveModelMixin
from rest_framework.permissions import IsAuthenticated
from rest_framework.request import Request
from rest_framework.response import Response

from heldout.api.base import Resource, no_content
from heldout.api.schema import file_reply
from heldout.api.serializers import FileSerializer, KnownFields, Record
from heldout.common.downloads import download
from heldout.submissions import write_ups
from heldout.submissions.entries import entrants_lacking_write_ups
from heldout.submissions.models import Attachment, Review, WriteUp


class AttachmentSerializer(Record):
    class Meta:
        model = Attachment
        fields = ["id", "name", "size"]


class WriteUpSerializer(Record):
    team = serializers.IntegerField(source="team_id", read_only=True)
    attachments = AttachmentSerializer(many=True, read_only=True)
    review = serializers.CharField(read_only=True, help_text="`accepted`, `revise`, or empty until reviewed.")
    digest = serializers.CharField(read_only=True, help_text="It changes with the text, link or attachments.")

    class Meta:
        model = WriteUp
        fields = ["team", "text", "code_url", "attachments", "handed_in", "review", "review_note", "digest"]
        read_only_fields = ["handed_in", "review_note"]


class VerdictSerializer(KnownFields):
    review = serializers.ChoiceField([Review.ACCEPTED, Review.REVISE])
    note = serializers.CharField(default="", allow_blank=True, help_text="For the team.")
    seen = serializers.CharField(default="", help_text="The `digest` that you read. A changed one gets 409.")


class LackSerializer(serializers.Serializer):
    team = serializers.IntegerField()
    fault = serializers.CharField(help_text="`missing`, `late` or `to be revised`.")


class WriteUps(ListModelMixin, RetrieveModelMixin, Resource):
    """Your team's account of its method. Organizers get those of every team."""

    topic = "submissions"
    open_actions = {"list", "retrieve", "update", "destroy"}
    permission_classes = [IsAuthenticated]
    serializer_class = WriteUpSerializer
    queryset = WriteUp.objects.none()
    lookup_field = lookup_url_kwarg = "team"

    def get_queryset(self) -> QuerySet[WriteUp]:
        return (
            self.task.write_ups.filter(team__in=self.teams).prefetch_related("attachments").order_by("team")
        )

    def stored(self) -> WriteUp | None:
        return self.get_queryset().filter(team=self.team(self.kwargs["team"])).first()

    def get_object(self) -> WriteUp:
        return get_object_or_404(self.get_queryset(), team=self.team(self.kwargs["team"]))

    def update(self, request: Request, team: int, **path: str) -> Response:
        """Write it, or replace its text and link. Those are published with the results."""
        task, own = self.task, self.team(team)
        fields: dict[str, Any] = {"text": "", "code_url": ""} | self.body()
        return self.reply(write_ups.write_up_save(actor=self.actor, task=task, team=own, **fields))

    def destroy(self, request: Request, **path: str) -> Response:
        """Delete it, with its attachments."""
        write_ups.write_up_delete(actor=self.actor, write_up=self.get_object())
        return no_content()

    @extend_schema(request=VerdictSerializer)
    @action(["POST"], detail=True)
    def review(self, request: Request, **path: str) -> Response:
        """Accept it, or ask for a revision. The team is told."""
        write_up, verdict = self.get_object(), self.body(VerdictSerializer)
        return self.reply(write_ups.write_up_review(actor=self.actor, write_up=write_up, **verdict))

    @extend_schema(responses=LackSerializer(many=True))
    @action(detail=False)
    def lacking(self, request: Request, **path: str) -> Response:
        """The teams with a final entry that will not be ranked as their write-ups stand."""
        lacking = [{"team": t, "fault": fault} for t, fault in entrants_lacking_write_ups(self.task).items()]
        return self.paged(lacking, list)


class Attachments(Resource):
    """The files of a write-up. Only its team and the organizers get them."""

    topic = "submissions"
    open_actions = {"create", "retrieve", "destroy"}
    permission_classes = [IsAuthenticated]
    serializer_class = WriteUpSerializer
    queryset = Attachment.objects.none()

    @extend_schema(request=FileSerializer)
    def create(self, request: Request, team: int, **path: str) -> Response:
        """Attach a file, in place of any of the same name."""
        task, own = self.task, self.team(team)
        files = [self.body(FileSerializer)["file"]]
        return self.reply(write_ups.write_up_save(actor=self.actor, task=task, team=own, attach=files), 201)

    @extend_schema(responses=file_reply())
    def retrieve(self, request: Request, team: int, id: int, **path: str) -> FileResponse:
        """The file."""
        attachment = self._attachment(team, id)
        return download(attachment.file, attachment.name)

    def destroy(self, request: Request, team: int, id: int, **path: str) -> Response:
        """Remove it."""
        own = self._attachment(team, id).write_up.team
        write_ups.write_up_save(actor=self.actor, task=self.task, team=own, detach=[id])
        return no_content()

    def _attachment(self, team: int, pk: int) -> Attachment:
        return get_object_or_404(Attachment, write_up__task=self.task, write_up__team=self.team(team), pk=pk)
