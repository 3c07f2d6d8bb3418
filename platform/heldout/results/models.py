import uuid
from typing import Self

from django.db import models
from django.db.models import Q
from django.utils import timezone

from heldout.challenges.models import Evaluation, Part, Phase, Task
from heldout.common.storage import owns_files
from heldout.jobs.models import Job
from heldout.submissions.models import Submission


class Score(models.Model):
    submission = models.ForeignKey(Submission, models.CASCADE, related_name="scores")
    evaluation = models.ForeignKey(Evaluation, models.CASCADE, related_name="scores")
    part = models.CharField(max_length=5, choices=Part)
    values = models.JSONField()
    total = models.FloatField()
    # Where teams get full feedback: this upload's interval and its tests against chance and the baselines.
    tests = models.JSONField(null=True, blank=True)

    class Meta:
        constraints = [
            models.UniqueConstraint(fields=["submission", "evaluation", "part"], name="one_score_each")
        ]

    def __str__(self) -> str:
        return f"Score of {self.submission_id} on {self.part}"


class Resample(models.Model):
    """The bootstrap draws of an entry on a board, kept so that a refresh resamples only new entries."""

    score = models.OneToOneField(Score, models.CASCADE, primary_key=True, related_name="resample")
    data = models.BinaryField()

    def __str__(self) -> str:
        return f"Resample of score {self.pk}"


class BoardQuerySet(models.QuerySet["Board"]):
    def published(self) -> Self:
        return self.filter(analyses__edition__isnull=False)


class Board(models.Model):
    phase = models.ForeignKey(Phase, models.CASCADE, related_name="boards")
    part = models.CharField(max_length=5, choices=Part)

    objects = BoardQuerySet.as_manager()

    class Meta:
        constraints = [models.UniqueConstraint(fields=["phase", "part"], name="one_board_each")]

    def __str__(self) -> str:
        return f"{self.phase}, {self.part}"


class Edition(models.Model):
    """A publication of a task's results. It never changes; a correction makes the next one."""

    task = models.ForeignKey(Task, models.CASCADE, related_name="editions")
    number = models.PositiveIntegerField()
    evaluation = models.ForeignKey(Evaluation, models.RESTRICT, related_name="editions")
    reason = models.TextField(blank=True)
    # The board across all of the challenge's tasks that were published by then, if there were several.
    combined = models.JSONField(null=True, blank=True)
    published = models.DateTimeField(default=timezone.now)

    class Meta:
        ordering = ["number"]
        constraints = [models.UniqueConstraint(fields=["task", "number"], name="one_edition_per_number")]

    def __str__(self) -> str:
        return f"{self.task}, edition {self.number}"

    def get_absolute_url(self) -> str:
        return f"{self.task.get_absolute_url()}editions/{self.number}/"


class AnalysisManager(models.Manager["Analysis"]):
    def get_queryset(self) -> models.QuerySet["Analysis"]:
        # A large board's snapshot is megabytes. `snapshots.snapshot_of` loads it once per process.
        return super().get_queryset().defer("snapshot")


class Analysis(models.Model):
    """A snapshot of a board. The working one follows the uploads; a frozen copy never changes."""

    board = models.ForeignKey(Board, models.CASCADE, related_name="analyses")
    evaluation = models.ForeignKey(Evaluation, models.CASCADE, related_name="analyses")
    frozen = models.BooleanField(default=False)
    edition = models.ForeignKey(Edition, models.CASCADE, null=True, blank=True, related_name="analyses")
    # The phase's count of refresh requests when this was last checked against the database.
    revision = models.PositiveIntegerField()
    # Of what went in, so that an unchanged board is not analysed again.
    fingerprint = models.CharField(max_length=64)
    # New with each snapshot, and random, so it says nothing of the content.
    stamp = models.UUIDField(default=uuid.uuid4)
    updated = models.DateTimeField(default=timezone.now)
    snapshot = models.JSONField()

    objects = AnalysisManager()

    class Meta:
        verbose_name_plural = "analyses"
        constraints = [
            models.UniqueConstraint(
                fields=["board", "evaluation"], condition=Q(frozen=False), name="one_working_analysis_each"
            )
        ]

    def __str__(self) -> str:
        return f"Analysis of {self.board}"


@owns_files(lambda report: report.files.values())
class Report(Job):
    """The full analysis of a frozen snapshot, with its figures and files. For a working one, figures."""

    queue = "slow"

    analysis = models.OneToOneField(Analysis, models.CASCADE, related_name="report")
    result = models.JSONField(null=True, blank=True)
    # By path within the report, the name of each file in the file store.
    files = models.JSONField(default=dict, blank=True)

    def __str__(self) -> str:
        return f"Report on {self.analysis.board}"
