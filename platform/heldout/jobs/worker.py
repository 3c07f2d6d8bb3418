"""A prefork Celery worker, for a site with Redis."""

import logging
import os
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from celery import bootsteps, signals
from django.conf import settings
from django.db.backends.base.base import BaseDatabaseWrapper
from django.db.backends.signals import connection_created

from heldout.jobs.celery_app import app

ALIVE_SECONDS = 5


def worker_run(queues: Sequence[str], processes: int, alive_file: Path | None) -> int:
    """Until SIGTERM or Ctrl-C, after which running jobs may finish. Returns the exit status."""

    class Alive(bootsteps.StartStopStep):
        """The worker's timer runs only while it is connected to the broker and its loop turns."""

        requires = ("celery.worker.components:Timer",)

        def start(self, parent: Any) -> None:
            if alive_file:
                parent.timer.call_repeatedly(ALIVE_SECONDS, alive_file.touch)

    if alive_file:
        signals.worker_ready.connect(lambda **_: alive_file.touch(), weak=False)
    app.steps["worker"].add(Alive)
    connection_created.connect(_limit_silence)
    logging.captureWarnings(True)
    # Django's checks would load every page's code into each worker.
    os.environ["CELERY_SKIP_CHECKS"] = "1"
    worker = app.Worker(
        pool_cls="prefork",
        concurrency=processes,
        queues=list(queues),
        quiet=True,
        redirect_stdouts=False,
        without_mingle=True,
        without_gossip=True,
        without_heartbeat=True,
    )
    worker.start()
    return worker.exitcode or 0


def _limit_silence(connection: BaseDatabaseWrapper, **_: Any) -> None:
    """A worker that froze while it held a task's lock would block every upload to that task."""
    if connection.vendor == "postgresql":
        with connection.cursor() as cursor:
            limit = f"{settings.JOB_LEASE_SECONDS}s"
            cursor.execute("SELECT set_config('idle_in_transaction_session_timeout', %s, false)", [limit])
