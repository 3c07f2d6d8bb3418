"""A whole challenge as one zip: its YAML, and every file as it was uploaded."""

import shutil
from typing import IO, Any
from zipfile import ZIP_DEFLATED, ZipFile

from django.core.files.storage import default_storage
from django.db import transaction
from django.utils.text import get_valid_filename

from heldout.archive import spec
from heldout.archive.editions import edition_spec
from heldout.archive.people import person_specs, team_specs
from heldout.archive.rows import spec_from
from heldout.challenges.access import Actor, audit, require_organizer
from heldout.challenges.models import Challenge, Evaluation, Phase, Task
from heldout.jobs.models import Status
from heldout.submissions.models import Baseline, Submission


def challenge_export(*, actor: Actor, challenge: Challenge, target: IO[bytes]) -> None:
    require_organizer(actor, challenge)
    export = _Export()
    with transaction.atomic():
        tasks = [task.locked() for task in challenge.tasks.all()]
        audit(actor, challenge, "challenge exported", "The archive holds the gold standards.")
        described = spec_from(
            spec.ChallengeSpec,
            challenge,
            tasks=[export.task(task) for task in tasks],
            pages=[spec_from(spec.PageSpec, page) for page in challenge.pages.all()],
            announcements=[spec_from(spec.AnnouncementSpec, a) for a in challenge.announcements.reverse()],
            teams=team_specs(challenge),
            people=person_specs(challenge),
            audit=[spec_from(spec.AuditSpec, event) for event in challenge.audit_events.reverse()],
        )
    with ZipFile(target, "w", ZIP_DEFLATED, compresslevel=1) as archive:
        archive.writestr(spec.SPEC_NAME, spec.spec_write(described))
        for stored, path in export.paths.items():
            with default_storage.open(stored) as file, archive.open(path, "w", force_zip64=True) as member:
                shutil.copyfileobj(file, member)


class _Export:
    def __init__(self) -> None:
        # By name in the file store, the path in the archive.
        self.paths: dict[str, str] = {}

    def task(self, task: Task) -> spec.TaskSpec:
        versions = list(task.evaluations.all())
        predictions = {
            submission.baseline_id: submission for submission in task.submissions.exclude(baseline=None)
        }
        # A fit that failed left nothing to carry, and what it needs may be gone.
        baselines = task.baselines.exclude(status=Status.FAILED, submission=None)
        return spec_from(
            spec.TaskSpec,
            task,
            **self._scoring(task.current).model_dump(),
            other_versions=[self._scoring(version) for version in versions if version != task.current],
            pending_version=task.candidate.number if task.candidate else None,
            data=[
                spec_from(spec.DataSpec, data, file=self._path(task, "data", data.file, data.name))
                for data in task.data_files.all()
            ],
            baselines=[self._baseline(b, predictions.get(b.pk), versions) for b in baselines],
            phases=[self._phase(phase, versions) for phase in task.phases.all()],
            write_ups=[
                spec_from(spec.WriteUpSpec, write_up, team=write_up.team.name)
                for write_up in task.write_ups.select_related("team").order_by("pk")
            ],
            editions=[edition_spec(edition) for edition in task.editions.all()],
        )

    def _scoring(self, evaluation: Evaluation) -> spec.ScoringSpec:
        gold = self._path(evaluation.task, "gold", evaluation.gold_file, evaluation.gold_name)
        return spec_from(
            spec.ScoringSpec, evaluation, gold=gold, plan=evaluation.plan_fields, version=evaluation.number
        )

    def _baseline(
        self, baseline: Baseline, prediction: Submission | None, versions: list[Evaluation]
    ) -> spec.BaselineSpec:
        fields = self._prediction(baseline.task, prediction, versions) if prediction else {}
        return spec_from(spec.BaselineSpec, baseline, **fields)

    def _phase(self, phase: Phase, versions: list[Evaluation]) -> spec.PhaseSpec:
        finals = set(phase.final_choices.values_list("submission", flat=True))
        entries = [
            spec_from(
                spec.EntrySpec,
                submission,
                **self._prediction(phase.task, submission, versions),
                team=str(submission.team),
                uploader=submission.uploader.username if submission.uploader else None,
                final=submission.pk in finals,
                failed=submission.status == Status.FAILED,
            )
            for submission in phase.submissions.select_related("team", "uploader")
        ]
        allowances = [
            spec_from(spec.AllowanceSpec, allowance, team=allowance.team.name)
            for allowance in phase.allowances.select_related("team")
        ]
        return spec_from(spec.PhaseSpec, phase, entries=entries, allowances=allowances)

    def _prediction(self, task: Task, submission: Submission, versions: list[Evaluation]) -> dict[str, Any]:
        return {
            "id": submission.pk,
            "file": self._path(task, "predictions", submission.file, submission.file_name),
            "file_name": submission.file_name,
            "received": submission.received,
            "version": submission.version,
        }

    def _path(self, task: Task, folder: str, stored: str, name: str) -> str:
        safe_name = get_valid_filename(f"{len(self.paths) + 1}-{name[-80:]}")
        return self.paths.setdefault(stored, f"{task.slug}/{folder}/{safe_name}")
