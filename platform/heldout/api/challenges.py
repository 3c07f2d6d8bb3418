"""A challenge's settings, organizers, pages, announcements, audit log and archive."""

from django.db.models import QuerySet
from django.http import Http404, StreamingHttpResponse
from drf_spectacular.utils import extend_schema
from rest_framework import serializers
from rest_framework.decorators import action
from rest_framework.mixins import ListModelMixin, RetrieveModelMixin
from rest_framework.request import Request
from rest_framework.response import Response

from heldout.accounts.models import User
from heldout.accounts.services import user_find
from heldout.api.base import Resource, no_content
from heldout.api.schema import file_reply
from heldout.api.serializers import FileSerializer, KnownFields, Record
from heldout.archive.exporting import archive_download
from heldout.archive.importing import archive_import
from heldout.challenges import content
from heldout.challenges.access import pages_visible_to
from heldout.challenges.models import Announcement, AuditEvent, Challenge, Page
from heldout.jobs.models import Status
from heldout.reports.backlog import job_retry, jobs_of
from heldout.submissions.models import Submission


class ChallengeSerializer(Record):
    class Meta:
        model = Challenge
        fields = [
            *("slug", "title", "summary", "description", "rules", "forum_url", "visibility", "time_zone"),
            *("requires_approval", "asks_affiliation", "reminder_hours", "simulated", "created"),
        ]
        # Whether a name is taken is told only to those who may create a challenge.
        extra_kwargs: dict = {"slug": {"validators": []}}


class ImportedSerializer(ChallengeSerializer):
    notices = serializers.ListField(child=serializers.CharField(), help_text="What did not arrive as it was.")

    class Meta(ChallengeSerializer.Meta):
        fields = [*ChallengeSerializer.Meta.fields, "notices"]


class OrganizerSerializer(KnownFields):
    id = serializers.IntegerField(read_only=True)
    username = serializers.CharField()
    full_name = serializers.CharField(read_only=True)


class PageSerializer(Record):
    class Meta:
        model = Page
        fields = ["slug", "title", "body", "participants_only"]


class AnnouncementSerializer(Record):
    class Meta:
        model = Announcement
        fields = ["id", "title", "body", "posted"]


class AuditEventSerializer(Record):
    class Meta:
        model = AuditEvent
        fields = ["id", "time", "actor", "action", "detail"]


class JobSerializer(serializers.Serializer):
    id = serializers.IntegerField()
    name = serializers.CharField(source="__str__")
    status = serializers.ChoiceField(Status.values)
    queued_at = serializers.DateTimeField()
    progress = serializers.FloatField()
    error = serializers.CharField()


class Challenges(ListModelMixin, RetrieveModelMixin, Resource):
    """The challenges that you can see."""

    topic = "challenges"
    open_actions = {"list", "retrieve"}
    serializer_class = ChallengeSerializer
    lookup_field, lookup_url_kwarg, lookup_value_converter = "slug", "challenge", "slug"

    def get_queryset(self) -> QuerySet[Challenge]:
        return Challenge.objects.visible_to(self.viewer)

    def create(self, request: Request) -> Response:
        """Create a challenge, with you as its organizer."""
        return self.reply(content.challenge_create(actor=self.actor, challenge=self.edited(Challenge())), 201)

    def partial_update(self, request: Request, **path: str) -> Response:
        """Change its settings."""
        return self.reply(content.challenge_update(actor=self.actor, challenge=self.edited(self.challenge)))

    def destroy(self, request: Request, **path: str) -> Response:
        """Delete a draft."""
        content.challenge_delete(actor=self.actor, challenge=self.challenge)
        return no_content()

    @extend_schema(responses=file_reply())
    @action(detail=True)
    def archive(self, request: Request, **path: str) -> StreamingHttpResponse:
        """The whole challenge as a zip, the gold standard included."""
        return archive_download(challenge=self.challenge, actor=self.actor)


class Archives(Resource):
    topic = "challenges"
    serializer_class = ChallengeSerializer

    @extend_schema(request=FileSerializer, responses={201: ImportedSerializer})
    def create(self, request: Request) -> Response:
        """Create a challenge from an archive. Unless you are the site's operator, its teams arrive empty."""
        notices: list[str] = []
        challenge = archive_import(actor=self.actor, say=notices.append, **self.body(FileSerializer))
        return Response(ChallengeSerializer(challenge).data | {"notices": notices}, 201)


class Organizers(ListModelMixin, Resource):
    """Who organizes the challenge."""

    topic = "challenges"
    serializer_class = OrganizerSerializer
    queryset = User.objects.none()

    def get_queryset(self) -> QuerySet[User]:
        return self.challenge.organizers.order_by("username")

    def create(self, request: Request, **path: str) -> Response:
        """Add an organizer."""
        challenge, user = self.challenge, user_find(self.body()["username"])
        content.organizer_add(actor=self.actor, challenge=challenge, user=user)
        return self.reply(user, 201)

    def destroy(self, request: Request, **path: str) -> Response:
        """Remove an organizer."""
        content.organizer_remove(actor=self.actor, challenge=self.challenge, user=self.get_object())
        return no_content()


class Pages(ListModelMixin, RetrieveModelMixin, Resource):
    """The challenge's pages, in Markdown."""

    topic = "challenges"
    open_actions = {"list", "retrieve"}
    serializer_class = PageSerializer
    queryset = Page.objects.none()
    lookup_field, lookup_url_kwarg, lookup_value_converter = "slug", "slug", "slug"

    def get_queryset(self) -> QuerySet[Page]:
        return pages_visible_to(self.viewer, self.challenge)

    def create(self, request: Request, **path: str) -> Response:
        """Add a page."""
        page = self.edited(Page(challenge=self.challenge))
        return self.reply(content.page_save(actor=self.actor, page=page), 201)

    def partial_update(self, request: Request, **path: str) -> Response:
        """Edit a page."""
        return self.reply(content.page_save(actor=self.actor, page=self.edited(self.get_object())))

    def destroy(self, request: Request, **path: str) -> Response:
        """Delete a page."""
        content.page_delete(actor=self.actor, page=self.get_object())
        return no_content()


class Announcements(ListModelMixin, Resource):
    """The organizers' announcements, the latest first."""

    topic = "challenges"
    open_actions = {"list"}
    serializer_class = AnnouncementSerializer
    queryset = Announcement.objects.none()

    def get_queryset(self) -> QuerySet[Announcement]:
        return self.challenge.announcements.all()

    def create(self, request: Request, **path: str) -> Response:
        """Post an announcement, and tell the participants."""
        announcement = self.edited(Announcement(challenge=self.challenge))
        return self.reply(content.announcement_post(actor=self.actor, announcement=announcement), 201)


class AuditLog(ListModelMixin, Resource):
    """Who did what, the latest first."""

    topic = "challenges"
    serializer_class = AuditEventSerializer
    queryset = AuditEvent.objects.none()

    def get_queryset(self) -> QuerySet[AuditEvent]:
        return self.challenge.audit_events.all()


class Jobs(ListModelMixin, Resource):
    """Work that waits, runs or has failed. The kinds are `upload`, `board`, `baseline` and `report`."""

    topic = "challenges"
    serializer_class = JobSerializer
    queryset = Submission.objects.none()

    def get_queryset(self) -> QuerySet:
        jobs = jobs_of(self.challenge).get(self.kwargs["kind"])
        if jobs is None:
            raise Http404
        return jobs.order_by("pk")

    @extend_schema(request=None, responses={204: None})
    @action(["POST"], detail=True)
    def retry(self, request: Request, kind: str, id: int, **path: str) -> Response:
        """Try a failed job again."""
        job_retry(actor=self.actor, challenge=self.challenge, kind=kind, pk=id)
        return no_content()
