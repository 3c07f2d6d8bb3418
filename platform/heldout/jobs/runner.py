"""Runs jobs. A job is claimed with a lease, and its result is stored in the transaction that finishes it."""

import logging
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from datetime import timedelta
from typing import Any

from django.conf import settings
from django.db import Error, connection, transaction
from django.db.models import F, Q, QuerySet
from django.utils import timezone

from heldout.accounts.models import Mail
from heldout.accounts.services import mail_queue, mail_send
from heldout.boards.refresh import phase_refresh
from heldout.boards.scoring import boards_follow, submission_score
from heldout.challenges.models import Allowance, Refresh, Task
from heldout.common.errors import Unavailable
from heldout.common.storage import store_works
from heldout.jobs import broker
from heldout.jobs.celery_app import TIME_LIMITS
from heldout.jobs.models import Job, Status, lease_end, queued
from heldout.reports.requests import report_build
from heldout.results.models import Report
from heldout.submissions.baselines import baseline_fit
from heldout.submissions.models import Baseline, Submission
from heldout_scoring.errors import InvalidInput

logger = logging.getLogger(__name__)

Progress = Callable[[float], None]
Store = Callable[[], None]

# A handler does the slow work outside any transaction. It may return a quick step that stores the result.
HANDLERS: dict[type[Job], Callable[[Any, Progress], Store | None]] = {
    Submission: lambda submission, _: submission_score(submission),
    Refresh: lambda refresh, _: phase_refresh(refresh),
    Mail: lambda mail, _: mail_send(mail),
    Report: report_build,
    Baseline: baseline_fit,
}
OUR_FAULT = "This is a fault of the site, not of your file."
REWAKE_SECONDS = 10
MAX_BACKOFF_SECONDS = 600
SWEEP_BATCH = 1000
OUTAGE_SECONDS = 5
OVERDUE = timedelta(minutes=5)
# A job that was asked for again while it ran has a rest first, unless it is quick.
QUICK_SECONDS, REST = 0.25, timedelta(seconds=0.5)


def job_run(model: type[Job], pk: int) -> None:
    """Does nothing unless the job is queued, so a message may come twice."""
    row = model._default_manager.filter(pk=pk)
    if not row.filter(status=Status.QUEUED).exists():
        return
    with transaction.atomic():
        claim = {"status": Status.RUNNING, "attempts": F("attempts") + 1, "due": lease_end()}
        if not row.filter(status=Status.QUEUED).update(**claim):
            return
        job = row.get()
    ours = row.filter(status=Status.RUNNING, attempts=job.attempts)
    started, fields = time.monotonic(), {"job": model.__name__, "id": pk, "attempt": job.attempts}
    try:
        with _heartbeat(ours, until=started + TIME_LIMITS[job.queue]) as progress:
            _finish(job, ours, HANDLERS[model](job, progress), started)
    except InvalidInput as error:
        logger.warning("%s %s cannot be done: %s", model.__name__, pk, error, extra={"fields": fields})
        _fail(job, ours, str(error))
    except Exception as error:
        if isinstance(error, Unavailable | OSError) and not store_works():
            # An outage is not the job's fault, and must not void an upload that met its deadline.
            later = timezone.now() + timedelta(seconds=OUTAGE_SECONDS)
            ours.update(status=Status.QUEUED, attempts=job.attempts - 1, due=later)
            return
        logger.exception("%s %s failed.", model.__name__, pk, extra={"fields": fields})
        _retry(job, ours, delay=min(2**job.attempts * 2, MAX_BACKOFF_SECONDS))
    else:
        fields["ms"] = round(1000 * (time.monotonic() - started))
        logger.info("%s %s ran.", model.__name__, pk, extra={"fields": fields})


def sweep() -> None:
    """Take back the jobs of silent workers, and wake the workers for the jobs that they may have missed."""
    _refresh_closed_phases()
    for model in HANDLERS:
        silent = _due(model).filter(status=Status.RUNNING)
        for job in silent:
            logger.warning("%s %s lost its worker.", model.__name__, job.pk)
            _retry(job, silent.filter(pk=job.pk, attempts=job.attempts), delay=0)
    for queue in TIME_LIMITS:
        _rewake([model for model in HANDLERS if model.queue == queue])


def jobs_overdue() -> bool:
    """Whether an upload has waited so long for its score that the workers must be gone or far behind."""
    unscored = Submission.objects.filter(due__isnull=False, queued_at__lt=timezone.now() - OVERDUE)
    return unscored.exists()


def leases_expire() -> None:
    """For a site whose only workers have just started, so that no job can be running."""
    for model in HANDLERS:
        model._default_manager.exclude(due=None).update(due=timezone.now())


def jobs_run_pending(*, slow: bool = True) -> None:
    """Do all due work in this process, with no rests, for commands and tests."""
    _refresh_closed_phases()
    models = [model for model in HANDLERS if slow or model.queue != "slow"]
    while True:
        for model in models:
            now = timezone.now()
            due = model._default_manager.filter(Q(due__lte=now) | Q(queued_at__gt=now), status=Status.QUEUED)
            if pending := list(due.order_by("pk").values_list("pk", flat=True)):
                for pk in pending:
                    job_run(model, pk)
                break
        else:
            return


def _due(model: type[Job]) -> QuerySet[Any]:
    return model._default_manager.filter(due__lte=timezone.now()).only("status", "attempts").order_by("pk")


def _rewake(models: list[type[Job]]) -> None:
    """Of one queue. While the broker holds a wake-up for each waiting job, more would only pile up."""
    missed = [job for model in models for job in _due(model).filter(status=Status.QUEUED)[:SWEEP_BATCH]]
    if not missed:
        return
    backlog = broker.backlog(models[0].queue)
    waiting = (model._default_manager.filter(due__isnull=False, status=Status.QUEUED) for model in models)
    if backlog is None or backlog >= sum(jobs.count() for jobs in waiting):
        return
    again = timezone.now() + timedelta(seconds=REWAKE_SECONDS)
    with transaction.atomic():
        for model in models:
            # Waiting for a row's lock while holding others could deadlock with a service.
            rows = model._default_manager.select_for_update(no_key=True, skip_locked=True)
            ids = [job.pk for job in missed if isinstance(job, model)]
            free = list(rows.filter(pk__in=ids, status=Status.QUEUED).values_list("pk", flat=True))
            model._default_manager.filter(pk__in=free).update(due=again)
        for job in missed:
            job.wake()


def _task_lock(job: Job) -> None:
    """Services lock a task before its rows. In the other order, PostgreSQL would find deadlocks."""
    if isinstance(job, Submission | Baseline):
        Task.objects.filter(pk=job.task_id).select_for_update(no_key=True).exists()


@transaction.atomic
def _finish(job: Job, ours: QuerySet[Any], store: Store | None, started: float) -> None:
    _task_lock(job)
    if not ours.select_for_update(no_key=True).exists():
        return
    if store:
        store()
    if ours.filter(requests=job.requests).update(status=Status.DONE, due=None, progress=1, error=""):
        return
    if time.monotonic() - started < QUICK_SECONDS:
        ours.update(**queued())
        job.wake()
    else:
        # Under a stream of uploads, a large board would otherwise take a core. The sweep ends the rest.
        ours.update(**queued(timezone.now() + REST))


def _retry(job: Job, ours: QuerySet[Any], *, delay: float) -> None:
    if job.attempts >= job.max_attempts:
        _fail(job, ours, OUR_FAULT)
    elif ours.update(status=Status.QUEUED, due=timezone.now() + timedelta(seconds=delay)) and not delay:
        job.wake()


@transaction.atomic
def _fail(job: Job, ours: QuerySet[Any], message: str) -> None:
    _task_lock(job)
    if not isinstance(job, Submission):
        # A request that came during the run may have brought what the job lacked.
        failed = ours.filter(requests=job.requests).update(status=Status.FAILED, due=None, error=message)
        if not failed and ours.update(**queued()):
            job.wake()
    # The cause stays in the log: it may tell of the gold.
    elif ours.update(status=Status.FAILED, due=None, error=OUR_FAULT):
        boards_follow(job)
        mail_queue(
            to=job.team.members() if job.team else job.task.challenge.organizers.all(),
            subject=f"{job.task}: an upload could not be scored",
            body=f"We could not score {job.file_name}. {OUR_FAULT} It costs no quota. Upload it again.",
            path=job.get_absolute_url(),
        )


@contextmanager
def _heartbeat(ours: QuerySet[Any], *, until: float) -> Iterator[Progress]:
    """Renews the lease and records the progress, while this process lives and the job is not hung."""
    share = 0.0
    done = threading.Event()

    def progress(value: float) -> None:
        nonlocal share
        share = value

    def beat() -> None:
        while not done.wait(min(2, settings.JOB_LEASE_SECONDS / 4)) and time.monotonic() < until:
            with suppress(Error):
                ours.update(due=lease_end(), progress=share)
            connection.close()

    threading.Thread(target=beat, daemon=True).start()
    try:
        yield progress
    finally:
        done.set()


def _refresh_closed_phases() -> None:
    now = timezone.now()
    extended = Allowance.objects.filter(closes__gt=now).values("phase")
    closed = Refresh.objects.filter(after_close=False, status=Status.DONE, phase__closes__lte=now)
    for refresh in closed.exclude(phase__in=extended):
        refresh.request()
