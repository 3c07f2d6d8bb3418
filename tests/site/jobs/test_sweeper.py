from datetime import timedelta

import pytest

from harness.factories import add_baseline, make_member, make_task, publish, upload, work
from harness.processes import wait_for
from heldout.challenges.models import Refresh
from heldout.jobs import broker, runner, sweeper
from heldout.jobs.models import Status, queued
from heldout.jobs.processes import Runner
from heldout.results.models import Report
from heldout.submissions.models import Baseline, Submission
from heldout_scoring.errors import InvalidInput
from tests.site.jobs.helpers import handle_with

pytestmark = pytest.mark.django_db


@pytest.fixture
def task():
    return make_task()


@pytest.fixture
def member(task):
    return make_member(task.challenge)


@pytest.mark.parametrize(("backlog", "woken"), [(None, 0), (0, 3), (2, 3), (3, 0)])
def test_the_sweep_wakes_workers_only_if_wake_ups_are_missing(
    task, member, monkeypatch, django_capture_on_commit_callbacks, backlog, woken
):
    work()
    for _ in range(3):
        upload(member, task)
    monkeypatch.setattr(broker, "backlog", lambda queue: backlog)

    with django_capture_on_commit_callbacks() as wake_ups:
        sweeper.sweep()
        sweeper.sweep()

    assert len(wake_ups) == woken


def test_the_sweep_wakes_a_queues_jobs_in_the_order_in_which_they_came(
    task, member, monkeypatch, django_capture_on_commit_callbacks
):
    upload(member, task)
    publish(task)
    Report.objects.update(**queued())
    Baseline.objects.filter(pk=add_baseline(task).pk).update(**queued())
    woken = []
    monkeypatch.setattr(broker, "backlog", lambda queue: 0)
    monkeypatch.setattr(broker, "wake", lambda label, pk, queue, heavy: woken.append((queue, label)))

    with django_capture_on_commit_callbacks(execute=True):
        sweeper.sweep()

    slow = [label for queue, label in woken if queue == "slow"]
    assert (slow[0], slow[-1]) == ("results.Report", "submissions.Baseline")


def test_a_request_during_a_run_that_fails_is_not_lost(task, monkeypatch):
    runs = []

    def fail(refresh, _):
        runs.append(refresh.requests)
        if len(runs) == 1:
            refresh.request()
        raise InvalidInput("Not yet.")

    handle_with(monkeypatch, Refresh, fail)
    work()

    assert (len(runs), Refresh.objects.get().status) == (2, Status.FAILED)


@pytest.mark.django_db(transaction=True)
def test_a_hung_job_loses_its_lease(task, member, monkeypatch, settings):
    settings.JOB_LEASE_SECONDS = 0.4
    monkeypatch.setitem(runner.TIME_LIMITS, "scoring", 0.5)
    taken_back = []

    def hang(job, _):
        def lost():
            sweeper.sweep()
            return Submission.objects.get().status == Status.QUEUED

        taken_back.append(wait_for(lost, "the sweep to take the job", seconds=60))

    handle_with(monkeypatch, Submission, hang)
    runner.job_run(Submission, upload(member, task).pk)

    assert (taken_back, Submission.objects.get().status) == ([True], Status.QUEUED)


def test_an_embedded_worker_that_passes_its_time_limit_is_killed():
    child = Runner(print, time_limit=0)
    process, _ = child.start()

    child("a job")

    assert process.exitcode < 0


def test_each_duty_has_its_turn_and_one_that_fails_holds_up_no_other(monkeypatch, caplog):
    calls, turns = [], {}

    def broken():
        raise KeyError

    declared = {
        broken: timedelta(0),
        lambda: calls.append("often"): timedelta(0),
        lambda: calls.append("seldom"): timedelta(hours=1),
    }
    monkeypatch.setattr(sweeper, "duties", lambda: declared)
    monkeypatch.setattr(sweeper, "close_old_connections", lambda: None)
    for _ in range(2):
        sweeper.duties_do(turns)

    assert calls == ["often", "seldom", "often"]
    assert caplog.text.count("The sweep failed in broken") == 2
