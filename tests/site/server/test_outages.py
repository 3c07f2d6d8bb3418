import asyncio
import errno
import os
from concurrent.futures import ThreadPoolExecutor
from datetime import timedelta
from pathlib import Path

import pytest
import time_machine
from django.core.files.storage import default_storage
from django.db import OperationalError
from django.test import Client
from django.utils import timezone

from harness.factories import as_file, make_member, make_task, prediction, upload, work
from heldout.accounts.services import token_create
from heldout.common.arrival import ARRIVED
from heldout.common.errors import NotAllowed, Unavailable
from heldout.jobs import runner, sweeper
from heldout.jobs.models import Status
from heldout.server import health
from heldout.server.files import files_stored
from heldout.server.gateway import Gateway
from heldout.submissions import intake
from heldout.submissions.models import Submission
from tests.site.jobs.helpers import handle_with

pytestmark = pytest.mark.django_db


@pytest.fixture
def task():
    return make_task()


@pytest.fixture
def member(task):
    return make_member(task.challenge)


@pytest.fixture
def store_break():
    """Call it to put a file in the place of the store's folder, and again to undo that."""
    folder = Path(default_storage.location)
    aside = folder.with_name("files-aside")

    def toggle():
        health.files_work.cache_clear()
        if aside.exists():
            folder.unlink()
            aside.rename(folder)
        else:
            folder.rename(aside)
            folder.touch()

    yield toggle
    if aside.exists():
        toggle()


def post(member, task):
    headers = {"Authorization": f"Bearer {token_create(user=member, name='test')[1]}"}
    url = f"/api/v1/challenges/{task.challenge.slug}/tasks/{task.slug}/submissions/"
    return Client(raise_request_exception=False).post(
        url, {"file": as_file(prediction(task))}, headers=headers
    )


def test_a_full_disk_refuses_an_upload_and_keeps_nothing_of_it(task, member, monkeypatch):
    before = set(files_stored())

    def full(_):
        raise OSError(errno.ENOSPC, "No space left on device")

    monkeypatch.setattr(os, "fsync", full)
    reply = post(member, task)

    assert (reply.status_code, "no quota was spent" in reply.json()["detail"]) == (503, True)
    assert (set(files_stored()), Submission.objects.count()) == (before, 0)


def test_an_upload_that_cannot_be_spooled_gets_503(settings, tmp_path):
    settings.FILE_UPLOAD_TEMP_DIR = tmp_path / "gone"
    arriving = [{"type": "http.request", "body": bytes(2**20), "more_body": n < 3} for n in range(4)]
    scope = {"method": "POST", "path": "/", "query_string": b"", "headers": []}
    scope |= dict.fromkeys(["server", "client"], ("127.0.0.1", 80))
    sent = []

    async def receive():
        return arriving.pop(0)

    async def send(message):
        sent.append(message)

    with ThreadPoolExecutor() as thread:
        thread.submit(asyncio.run, Gateway(handler=None)(scope, receive, send)).result()

    assert (sent[0]["status"], b"Nothing was stored" in sent[1]["body"], arriving) == (503, True, [])


def test_a_download_that_is_cut_voids_no_upload_though_small_files_get_through(task, member, monkeypatch):
    submission = upload(member, task)

    def cut(*_):
        raise Unavailable("The site cannot reach its files.")

    with monkeypatch.context() as patch:
        handle_with(patch, Submission, cut)
        for _ in range(2 * Submission.max_attempts):
            runner.job_run(Submission, submission.pk)
    runner.job_run(Submission, submission.pk)

    assert Submission.objects.values_list("status", "attempts").get() == (Status.DONE, 1)


def test_an_outage_of_the_store_voids_no_accepted_upload(task, member, store_break, client):
    submission = upload(member, task)
    client.force_login(member)
    store_break()

    for _ in range(2 * Submission.max_attempts):
        runner.job_run(Submission, submission.pk)
    assert client.get("/readyz").status_code == 503
    client.raise_request_exception = False
    assert client.get(f"/submissions/{submission.pk}/file/").status_code == 503
    store_break()
    runner.job_run(Submission, submission.pk)

    assert Submission.objects.values_list("status", "attempts").get() == (Status.DONE, 1)


@pytest.mark.parametrize("error", [FileNotFoundError("no such bucket"), OSError(errno.EIO, "I/O error")])
def test_a_store_that_can_read_nothing_voids_no_accepted_upload(task, member, error, monkeypatch):
    submission = upload(member, task)

    def unreadable(*_):
        raise error

    with monkeypatch.context() as patch:
        patch.setattr(default_storage, "open", unreadable)
        for _ in range(2 * Submission.max_attempts):
            runner.job_run(Submission, submission.pk)
    runner.job_run(Submission, submission.pk)

    assert Submission.objects.values_list("status", "attempts").get() == (Status.DONE, 1)


def test_an_upload_whose_file_is_lost_does_not_wait_forever(task, member):
    submission = upload(member, task)
    default_storage.delete(submission.table)

    for _ in range(Submission.max_attempts):
        runner.job_run(Submission, submission.pk)

    assert Submission.objects.get().status == Status.FAILED


@pytest.mark.parametrize(("error", "status"), [(OperationalError, 503), (KeyError, 500)])
def test_the_api_tells_an_outage_from_a_bug_and_shows_neither(task, member, monkeypatch, error, status):
    def fail(*_):
        raise error("a host name and a password")

    monkeypatch.setattr(intake, "slot_of", fail)
    reply = post(member, task)

    assert (reply.status_code, "Retry-After" in reply.headers) == (status, status == 503)
    assert "password" not in reply.json()["detail"]


def test_readiness_tells_of_uploads_that_nobody_scores(task, member, client):
    upload(member, task)
    assert client.get("/readyz").json()["workers"]

    with time_machine.travel(timezone.now() + 2 * sweeper.OVERDUE):
        late = client.get("/readyz")
        work()
        assert client.get("/readyz").json()["workers"]

    assert (late.status_code, late.json()["workers"]) == (200, False)


def test_an_upload_that_arrived_in_time_is_not_made_late_by_the_wait_for_its_turn():
    closes = timezone.now() + timedelta(hours=1)
    task = make_task(phase={"closes": closes})
    member = make_member(task.challenge)

    with time_machine.travel(closes + timedelta(seconds=5)):
        with pytest.raises(NotAllowed):
            upload(member, task)
        marker = ARRIVED.set(closes - timedelta(seconds=1))
        try:
            assert upload(member, task).received < closes
        finally:
            ARRIVED.reset(marker)
