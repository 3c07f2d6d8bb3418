"""Workers and services that want the same rows. `make test-stack` runs these on PostgreSQL too."""

import threading
from concurrent.futures import ThreadPoolExecutor

import pytest
from django.db import connection, transaction

from harness.factories import make_member, make_task, upload
from harness.processes import wait_for
from heldout.boards.scoring import submission_score
from heldout.jobs import runner
from heldout.submissions.entries import submission_withdraw
from heldout.submissions.models import Submission
from tests.site.jobs.helpers import handle_with

pytestmark = pytest.mark.django_db(transaction=True)


def somebody_waits_for_a_lock():
    if connection.vendor == "sqlite":
        return True
    with connection.cursor() as cursor:
        cursor.execute("SELECT 1 FROM pg_locks WHERE pg_backend_pid() = ANY(pg_blocking_pids(pid))")
        return cursor.fetchone()


def test_an_upload_is_withdrawn_just_as_its_scores_are_stored(monkeypatch):
    task = make_task()
    member = make_member(task.challenge)
    submission = upload(member, task)
    scored, locked = threading.Event(), threading.Event()

    def score_and_wait(job, _):
        store = submission_score(job)
        scored.set()
        locked.wait()
        return store

    def work():
        runner.job_run(Submission, submission.pk)
        connection.close()

    handle_with(monkeypatch, Submission, score_and_wait)
    with ThreadPoolExecutor() as pool:
        worker = pool.submit(work)
        wait_for(scored.is_set, "the scores")
        with transaction.atomic():
            task.locked()
            locked.set()
            wait_for(somebody_waits_for_a_lock, "the worker to wait")
            submission_withdraw(actor=member, submission=submission)
        worker.result()

    submission.refresh_from_db()
    assert (submission.state, submission.attempts, bool(submission.withdrawn)) == ("scored", 1, True)
