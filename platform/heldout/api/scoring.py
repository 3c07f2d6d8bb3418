"""A task's gold standard and scoring plan, and their correction."""

from dataclasses import fields, replace
from typing import Any, get_args

from django.db.models import QuerySet
from drf_spectacular.utils import extend_schema
from rest_framework import serializers
from rest_framework.decorators import action
from rest_framework.mixins import ListModelMixin
from rest_framework.request import Request
from rest_framework.response import Response

from heldout.api.base import Resource, no_content
from heldout.api.schema import schema_of
from heldout.api.serializers import KnownFields, ReasonSerializer, Upload, described
from heldout.challenges.design import design_of
from heldout.challenges.evaluations import Scoring, evaluation_propose, scoring_of
from heldout.challenges.models import Evaluation
from heldout.editions import publication
from heldout_scoring.kinds import KINDS
from heldout_scoring.plan import Plan, RankRule, Unit
from heldout_scoring.results import Design

METRICS = [name for kind in KINDS for name in KINDS[kind].metrics]


class PlanSerializer(KnownFields):
    metrics = serializers.ListField(
        child=serializers.ChoiceField(METRICS), required=False, help_text="The ranking metrics."
    )
    rank_rule = serializers.ChoiceField(get_args(RankRule), required=False)
    unit = serializers.ChoiceField(
        get_args(Unit), required=False, allow_null=True, help_text="What is resampled."
    )
    resamples = serializers.IntegerField(required=False, allow_null=True)
    seed = serializers.IntegerField(required=False, min_value=0, max_value=2**53)
    alpha = serializers.FloatField(required=False)
    min_observed = serializers.IntegerField(required=False, min_value=0, max_value=2**53)


class ChoicesSerializer(KnownFields):
    kind = serializers.ChoiceField(list(KINDS), required=False)
    threshold = serializers.FloatField(
        required=False,
        allow_null=True,
        help_text="A gold cell is positive if its absolute value is above it.",
    )
    ignored_rows = serializers.ListField(child=serializers.CharField(), required=False)


class ScoringSerializer(ChoicesSerializer, PlanSerializer):
    pass


class ProposalSerializer(ScoringSerializer, ReasonSerializer):
    gold = Upload(required=False)


class VersionSerializer(ChoicesSerializer):
    number = serializers.IntegerField()
    gold_name = serializers.CharField()
    plan = PlanSerializer()
    split = described(
        {"type": "object", "properties": {"axis": schema_of(str), "live": schema_of(list[str])}},
        allow_null=True,
        help_text="The rows or columns of the live part. Keep it from the teams.",
    )
    reason = serializers.CharField()
    created = serializers.DateTimeField()
    adopted = serializers.DateTimeField(allow_null=True, help_text="Null for a pending or discarded one.")


class RankChangeSerializer(serializers.Serializer):
    name = serializers.CharField()
    old_rank = serializers.IntegerField()
    new_rank = serializers.IntegerField()
    old_total = serializers.FloatField()
    new_total = serializers.FloatField()


class CorrectionSerializer(serializers.Serializer):
    version = VersionSerializer()
    preview = serializers.DictField(
        child=RankChangeSerializer(many=True), allow_null=True, help_text="By phase. Null until it is scored."
    )


def scoring_from(body: dict[str, Any], start: Scoring) -> Scoring:
    """`start`, changed by those of the body's fields that are about scoring."""

    def given(record: type) -> dict[str, Any]:
        chosen = {field.name: body[field.name] for field in fields(record) if field.name in body}
        return {name: tuple(value) if isinstance(value, list) else value for name, value in chosen.items()}

    return replace(start, **given(Scoring), plan=replace(start.plan, **given(Plan)))


class Versions(ListModelMixin, Resource):
    """Every version of the task's gold standard and plan, the latest first."""

    topic = "scoring"
    serializer_class = VersionSerializer
    queryset = Evaluation.objects.none()
    lookup_field = lookup_url_kwarg = "number"

    def get_queryset(self) -> QuerySet[Evaluation]:
        return self.task.evaluations.reverse()

    @extend_schema(request=ProposalSerializer)
    def create(self, request: Request, **path: str) -> Response:
        """Change the gold, the plan or both. Fields that are left out stay as they are.

        Before any team has submitted, it takes effect at once. After that it is a pending correction,
        and needs a reason.
        """
        task, body = self.task, self.body(ProposalSerializer)
        scoring = scoring_from(body, scoring_of(task.current))
        version = evaluation_propose(
            actor=self.actor, task=task, scoring=scoring, gold_file=body.get("gold"), reason=body["reason"]
        )
        return self.reply(version, 201)

    @extend_schema(request=None)
    @action(["POST"], detail=True)
    def apply(self, request: Request, number: int, **path: str) -> Response:
        """Apply the pending correction, which this version must be.

        All scores, tests and crowds switch at once. After publication it makes the next edition.
        """
        task = publication.correction_apply(actor=self.actor, task=self.task, number=number)
        return self.reply(task.current)


class TaskScoring(Resource):
    topic = "scoring"
    serializer_class = VersionSerializer

    def scoring(self, request: Request, **path: str) -> Response:
        """The version of the gold standard and plan that is in force."""
        return self.reply(self.task.current)

    @extend_schema(responses={200: schema_of(Design)})
    def design(self, request: Request, **path: str) -> Response:
        """What differences between teams this gold standard and split can detect."""
        return Response(design_of(task=self.task, actor=self.actor))

    @extend_schema(responses=CorrectionSerializer)
    def preview_correction(self, request: Request, **path: str) -> Response:
        """The pending correction, and how it would change the ranks."""
        task = self.task
        changes = publication.correction_preview(task=task, actor=self.actor)
        preview = None if changes is None else {phase.slug: rows for phase, rows in changes.items()}
        return Response(CorrectionSerializer({"version": task.candidate, "preview": preview}).data)

    def discard_correction(self, request: Request, **path: str) -> Response:
        """Drop the pending correction."""
        publication.correction_discard(task=self.task, actor=self.actor)
        return no_content()
