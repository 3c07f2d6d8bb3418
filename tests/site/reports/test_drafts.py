"""Reports outlive changes to baselines and to the code."""

from dataclasses import replace

import pytest

from harness import factories as f
from heldout.challenges.access import OPERATOR
from heldout.jobs.runner import job_run
from heldout.reports import job as report_job
from heldout.reports.requests import report_request
from heldout.results.models import Report
from heldout.submissions.baselines import baseline_delete
from tests.site.boards.helpers import with_teams

pytestmark = pytest.mark.django_db


def test_a_draft_report_goes_with_a_deleted_baseline():
    task = f.make_task()
    baseline = f.add_baseline(task)
    f.work()
    report = report_request(actor=OPERATOR, phase=task.phases.get())

    baseline_delete(actor=OPERATOR, baseline=baseline)
    job_run(Report, report.pk)

    assert not Report.objects.exists()


def test_a_report_keeps_the_published_figures_when_the_scoring_code_changes(monkeypatch):
    task = f.make_task()
    with_teams(task)
    snapshot = f.publish(task).snapshots.get()
    analyze = report_job.analyze
    monkeypatch.setattr(
        report_job, "analyze", lambda g, e, plan, **more: analyze(g, e, replace(plan, alpha=0.2), **more)
    )
    monkeypatch.setattr(report_job.ReportJob, "_variant", lambda *_: [])

    job_run(Report, snapshot.report.pk)

    reported, published = Report.objects.get(snapshot=snapshot).result, snapshot.content["result"]
    assert (reported["alpha"], reported["entries"]) == (published["alpha"], published["entries"])
    assert reported["crowd"]["mean"] == published["crowd"]["mean"]
    assert "median" in reported["crowd"]
