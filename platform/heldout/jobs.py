"""Work that a worker owes. Its state is a database row, so no broker or process can lose it."""

import logging
import threading
import time
from datetime import datetime, timedelta
from functools import cache, partial
from typing import Any, ClassVar

from django.conf import settings
from django.db import models, transaction
from django.utils import timezone
from kombu import Connection

from heldout.celery_app import TIME_LIMITS, app

logger = logging.getLogger(__name__)

BROKER_PAUSE_SECONDS = 5


class Status(models.TextChoices):
    QUEUED = "queued"
    RUNNING = "running"
    DONE = "done"
    FAILED = "failed"


UNFINISHED = (Status.QUEUED, Status.RUNNING)


def lease_end() -> datetime:
    return timezone.now() + timedelta(seconds=settings.JOB_LEASE_SECONDS)


class Job(models.Model):
    queue: ClassVar[str]
    max_attempts: ClassVar[int] = 3

    status = models.CharField(max_length=8, choices=Status, default=Status.QUEUED, editable=False)
    attempts = models.PositiveSmallIntegerField(default=0, editable=False)
    # When the sweep steps in: to wake a queued job, or to take back a running one. Null once finished.
    due = models.DateTimeField(null=True, default=timezone.now, db_index=True, editable=False)
    # Counts the requests, so that one made during a run leads to one more run.
    requests = models.PositiveIntegerField(default=0, editable=False)
    progress = models.FloatField(default=0, editable=False)
    error = models.TextField(blank=True, editable=False)

    class Meta:
        abstract = True

    @property
    def unfinished(self) -> bool:
        return self.status in UNFINISHED

    def wake(self) -> None:
        """Tell the workers about this queued job, once it is committed."""
        transaction.on_commit(partial(_waker.send, self._meta.label, self.pk, self.queue), robust=True)

    @transaction.atomic(savepoint=False)
    def request(self) -> None:
        """Have this job run (again). Requests that arrive while it waits coalesce."""
        row = type(self)._default_manager.filter(pk=self.pk)
        row.update(requests=models.F("requests") + 1)
        if row.exclude(status__in=UNFINISHED).update(**queued()):
            self.wake()


def queued() -> dict[str, Any]:
    return {"status": Status.QUEUED, "attempts": 0, "due": timezone.now(), "progress": 0, "error": ""}


class _Waker:
    """Sends wake-ups without ever holding up a request for long. The sweep makes up for lost ones."""

    def __init__(self) -> None:
        # False in a process that no worker listens to, such as a command on an embedded site.
        self.enabled = bool(settings.REDIS_URL)
        self._paused_until = 0.0
        self._lock = threading.Lock()

    def send(self, label: str, pk: int, queue: str) -> None:
        if not self.enabled or not self._lock.acquire(timeout=0.5):
            return
        try:
            if time.monotonic() >= self._paused_until:
                options: dict[str, Any] = {"queue": queue, "time_limit": TIME_LIMITS[queue], "retry": False}
                app.send_task("heldout.run", (label, pk), connection=_connection(), **options)
        except Exception:
            logger.warning("The broker does not answer. Jobs wait in the database for the sweep.")
            _connection().collect()
            _connection.cache_clear()
            self._paused_until = time.monotonic() + BROKER_PAUSE_SECONDS
        finally:
            self._lock.release()


@cache
def _connection() -> Connection:
    bounded = {"socket_connect_timeout": 0.5, "socket_timeout": 0.5, "max_retries": 0}
    return app.connection_for_write(transport_options=bounded)


_waker = _Waker()


def wake_embedded_workers() -> None:
    _waker.enabled = True
