"""Faults under a stream of uploads. The site and its workers share only PostgreSQL, Redis and S3."""

import signal
import sys
from contextlib import contextmanager
from pathlib import Path

import psycopg
import pytest
import redis
import requests

from harness.factories import labels
from harness.processes import wait_for
from harness.sites import Compose
from heldout.jobs.models import OUR_FAULT
from heldout.submissions.models import Submission
from heldout_scoring.writing import write_table
from tests.stack.stream import NO_ANSWER, Stream

pytestmark = pytest.mark.stack

ACCEPT_SECONDS = 2
LOST_BROKER = "Connection to broker lost"
WORKERS = ("worker", "slow-worker", "mail-worker", "sweep")


@pytest.fixture(scope="module")
def stack():
    with Compose(s3=True, HELDOUT_JOB_LEASE_SECONDS=8) as site:
        yield site


@pytest.fixture
def site(stack):
    yield stack
    for service in stack.services.values():
        service.send(signal.SIGCONT)
    died = [name for name, service in stack.services.items() if not service.running]
    stack.start()
    assert not died
    assert "deadlock" not in stack["postgres"].output()


def readiness(site):
    reply = requests.get(f"{site.url}/readyz", timeout=120)
    return reply.status_code, {name for name, works in reply.json().items() if not works}


@contextmanager
def scoring_held_up(site):
    """Inside the block, a worker is in the middle of storing an upload's scores."""
    with psycopg.connect(site.environment["HELDOUT_DATABASE_URL"]) as database:
        database.execute("LOCK TABLE results_score IN EXCLUSIVE MODE")
        # A transaction that has locked a task, and now waits for the table.
        storing = """SELECT 1 FROM pg_locks waiting JOIN pg_locks held USING (pid) WHERE NOT waiting.granted
            AND waiting.relation = 'results_score'::regclass AND held.mode = 'RowShareLock'
            AND held.relation = 'challenges_task'::regclass"""
        wait_for(lambda: database.execute(storing).fetchone(), "a worker to store an upload's scores")
        yield


def test_workers_need_only_the_database_redis_and_the_bucket(site):
    with Stream(site) as stream:
        assert readiness(site) == (200, set())

    stream.check()
    folders = {site[name].options["env"]["HELDOUT_DATA_DIR"] for name in ("site", *WORKERS)}
    assert len(folders) == 1 + len(WORKERS)
    assert not [path for folder in folders for path in Path(folder).rglob("*") if path.is_file()]
    # `heldout prune` asks for the age of files that may be gone by then.
    with pytest.raises(FileNotFoundError):
        site.call("django.core.files.storage:default_storage.get_modified_time", "predictions/gone")


@pytest.mark.parametrize("victim", ["its processes", "the whole worker"])
def test_a_worker_is_killed_mid_task(site, victim):
    with Stream(site) as stream:
        with scoring_held_up(site):
            if victim == "the whole worker":
                site["worker"].kill()
            for process in site["worker"].family()[1:]:
                process.kill()
        stream.flow()
        if victim == "the whole worker":
            site["worker"].start()

    assert max(row["attempts"] for row in stream.check().values()) > 1


def test_a_worker_freezes_while_it_holds_the_tasks_lock(site):
    with Stream(site) as stream:
        with scoring_held_up(site):
            site["worker"].send(signal.SIGSTOP)
        stream.flow()
        wait_for(
            lambda: "running" not in {row["status"] for row in stream.rows().values()}, "its lease to end"
        )
        site["worker"].send(signal.SIGCONT)

    stream.check()


def test_the_web_server_is_killed(site):
    with Stream(site) as stream:
        # Uploads now wait for the task's lock, with their files stored.
        with scoring_held_up(site):
            wait_for(lambda: site.call("tests.stack.inside:files_astray")[0], "an upload to be under way")
            site["site"].kill()
        stream.answered(NO_ANSWER)
        site["site"].start()

    stream.check(crashed=True)


@pytest.mark.parametrize("fault", ["stopped", "frozen"])
def test_uploads_are_accepted_while_redis_is(site, fault):
    losses = site["worker"].output().count(LOST_BROKER)
    with Stream(site) as stream:
        site["redis"].stop() if fault == "stopped" else site["redis"].send(signal.SIGSTOP)
        meanwhile = stream.flow(30)
        assert readiness(site) == (200, {"broker"})
        assert stream.rows()[meanwhile[-1].name]["status"] == "queued"
        # Long enough for the workers' connections to time out, too.
        wait_for(lambda: site["worker"].output().count(LOST_BROKER) > losses, "the worker to notice")
        site["redis"].send(signal.SIGCONT)
        site["redis"].start()

    assert all(upload.statuses == [201] and upload.tries[0][1] < ACCEPT_SECONDS for upload in meanwhile)
    stream.check()


def test_redis_is_flushed_with_jobs_waiting(site):
    broker = redis.Redis.from_url(site.environment["HELDOUT_REDIS_URL"])
    with Stream(site) as stream:
        site["worker"].send(signal.SIGSTOP)
        stream.flow(10)
        site["sweep"].send(signal.SIGSTOP)
        waiting = sum(row["status"] == "queued" for row in stream.rows().values())
        # The sweep has not piled its own wake-ups on those that were waiting.
        assert 5 <= broker.llen("scoring") <= 2 * waiting + 4
        broker.flushall()
        for name in ("worker", "sweep"):
            site[name].send(signal.SIGCONT)

    stream.check()


def test_postgresql_restarts(site):
    with Stream(site) as stream:
        site["postgres"].stop()
        stream.answered(503)
        assert readiness(site) == (503, {"database", "workers"})
        assert requests.get(f"{site.url}/healthz").status_code == 200
        page = requests.get(site.url)
        assert (page.status_code, "Try again" in page.text) == (503, True)
        site["postgres"].start()

    stream.check(crashed=True)


@pytest.mark.parametrize("fault", ["killed", "frozen"])
def test_the_file_store_is(site, fault):
    with Stream(site) as stream:
        # So that uploads which were accepted before the outage come up for scoring during it.
        site["worker"].send(signal.SIGSTOP)
        stream.flow()
        logged = site["worker"].output().count("The file store failed")
        site["s3"].kill() if fault == "killed" else site["s3"].send(signal.SIGSTOP)
        site["worker"].send(signal.SIGCONT)
        stream.answered(503)
        wait_for(
            lambda: site["worker"].output().count("The file store failed") > logged, "a worker to notice"
        )
        assert readiness(site) == (503, {"files"})
        site["s3"].send(signal.SIGCONT)
        site["s3"].start()

    # No try that got a 503 had stored its upload after all.
    assert not any(200 in upload.statuses for upload in stream.uploads)
    stream.check(crashed=True)


def test_the_gold_is_corrected(site):
    with Stream(site) as stream:
        stream.gold = labels(seed=1)
        gold = {"gold": ("gold.tsv", write_table(stream.gold))}
        version = stream.api("POST", "versions/", files=gold, data={"reason": "A mix-up."}).json()
        stream.flow()

        def applied():
            reply = stream.api("POST", f"versions/{version['number']}/apply/")
            assert reply.status_code in (200, 409), reply.text
            return reply.ok

        wait_for(applied, "the correction's preview")

    stream.check()


def restart_poisoned(service):
    command = service.command
    service.stop()
    service.command = [sys.executable, str(Path(__file__).with_name("poisoned.py")), *command[1:]]
    service.start()
    service.command = command


def test_a_job_hangs(site):
    stream = Stream(site)
    for name in ("worker", "sweep"):
        site[name].stop()
    assert stream.send(0, "hang.tsv", labels()).accepted
    # So that the wake-up comes from the sweep, with the short time limit.
    broker = redis.Redis.from_url(site.environment["HELDOUT_REDIS_URL"])
    wait_for(lambda: broker.delete("scoring"), "the site's own wake-up")
    for name in ("worker", "sweep"):
        restart_poisoned(site[name])

    with stream:
        wait_for(lambda: stream.rows()["hang.tsv"]["status"] == "done", "a second try")
    site["sweep"].stop()
    site["sweep"].start()

    assert stream.check()["hang.tsv"]["attempts"] == 2
    assert "Hard time limit" in site["worker"].output()


def test_a_job_kills_its_worker_every_time(site):
    restart_poisoned(site["worker"])

    stream = Stream(site)
    assert stream.send(0, "poison.tsv", labels()).accepted
    with stream:
        wait_for(lambda: stream.rows()["poison.tsv"]["status"] == "failed", "the site to give up")

    poison = stream.check(failed=["poison.tsv"])["poison.tsv"]
    assert (poison["attempts"], poison["error"]) == (Submission.max_attempts, OUR_FAULT)
