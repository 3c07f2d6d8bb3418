"""Leaderboards, and the files that go with a task's scoring."""

from django.http import FileResponse, Http404
from django.shortcuts import get_object_or_404
from drf_spectacular.utils import extend_schema
from rest_framework import serializers
from rest_framework.request import Request
from rest_framework.response import Response

from heldout.api.base import Resource, download
from heldout.api.schema import TSV, file_reply, less_hidden, schema_of
from heldout.api.serializers import described
from heldout.api.submissions import ExactQuery
from heldout.challenges.gold import template_file
from heldout.challenges.models import Part, Phase
from heldout.results import visibility
from heldout.results.projection import Detail
from heldout.results.snapshots import Member
from heldout_scoring.results import Analysis, Crowds, EntryResult


class Entry(EntryResult, Member):
    """A team or a baseline, in the form that `heldout analyze` gives, less what is hidden."""


class PagingQuery(serializers.Serializer):
    page = serializers.IntegerField(required=False, min_value=1)
    page_size = serializers.IntegerField(required=False, min_value=1)


class BoardQuery(ExactQuery):
    phase = serializers.SlugField(required=False, help_text="By default the published, else the current one.")
    edition = serializers.IntegerField(required=False, min_value=1, help_text="By default the latest.")


def _method_schema() -> dict:
    fields = schema_of(Analysis)["properties"]
    kept = [name for name in Analysis.__required_keys__ - {"entries", "crowd", "positives"}]
    return {"type": "object", "properties": {name: fields[name] for name in sorted(kept)}}


class LeaderboardSerializer(serializers.Serializer):
    """The entries are in rank order, in `results`."""

    count = serializers.IntegerField()
    next = serializers.URLField(allow_null=True)
    previous = serializers.URLField(allow_null=True)
    results = described({"type": "array", "items": less_hidden(schema_of(Entry))})
    phase = serializers.CharField()
    part = serializers.ChoiceField(Part.values, allow_null=True)
    shows = described(schema_of(Detail), help_text="How much of each entry is shown.")
    edition = serializers.IntegerField(allow_null=True)
    exact = serializers.BooleanField(help_text="Whether only organizers see this board.")
    notice = serializers.CharField(allow_null=True, help_text="Why there are no entries.")
    higher_is_better = serializers.BooleanField(allow_null=True, help_text="Of `total`.")
    method = described(_method_schema())
    crowd = described(less_hidden(schema_of(Crowds)))
    ladder = described(schema_of(dict[str, float]), allow_null=True, help_text="`step` and `decimals`.")


class TaskResults(Resource):
    topic = "results"
    open_actions = {"leaderboard", "template", "gold"}

    @extend_schema(parameters=[BoardQuery, PagingQuery], responses=LeaderboardSerializer)
    def leaderboard(self, request: Request, **path: str) -> Response:
        """The published board, else the current one."""
        query = self.query(BoardQuery)
        phase = self._phase(query.get("phase"))
        shown = visibility.disclosure(self.viewer, phase, exact=query["exact"], edition=query.get("edition"))
        if "edition" in query and not shown.edition:
            raise Http404
        board = visibility.standings(shown)
        entries = board["entries"] if board else []
        # The snapshot is plain JSON already, so the serializer only describes it.
        reply = self.paged(entries, list)
        reply.data |= {
            "phase": phase.slug,
            "part": shown.part,
            "shows": shown.detail,
            "edition": shown.edition and shown.edition.number,
            "exact": shown.private,
            "notice": None if entries else _why_empty(shown),
            "higher_is_better": board and board["higher_is_better"],
            "method": board["method"] if board else {},
            "crowd": board["crowd"] if board else {},
            "ladder": board and board["ladder"],
        }
        return reply

    @extend_schema(responses=file_reply(TSV), tags=["submissions"])
    def template(self, request: Request, **path: str) -> FileResponse:
        """The row and column ids that a prediction needs."""
        return download(template_file(self.task), f"{self.task.slug}-template.tsv", TSV)

    @extend_schema(responses=file_reply(TSV))
    def gold(self, request: Request, **path: str) -> FileResponse:
        """The gold standard as scored: for organizers, and for all once it is released."""
        content = visibility.gold_download(self.viewer, self.task)
        if content is None:
            raise Http404
        return download(content, f"{self.task.slug}-gold.tsv", TSV)

    def _phase(self, slug: str | None) -> Phase:
        phase = (
            get_object_or_404(self.task.phases, slug=slug) if slug else visibility.default_phase(self.task)
        )
        if phase is None:
            raise Http404
        return phase


def _why_empty(shown: visibility.Disclosure) -> str:
    if shown.part is not None:
        return "No upload is on this board yet."
    if shown.phase.feedback_part is None:
        return "This phase is blind: nobody sees a score until the results are published."
    return "This board opens with its phase, after the results are published."
