"""The Celery application. The database holds the jobs; a message only wakes a worker."""

import os

from celery import Celery
from django.conf import settings

os.environ.setdefault("DJANGO_SETTINGS_MODULE", "heldout.settings")


SWEEP_SECONDS = 5
# Hard limits hold only under prefork. A job that passes its limit loses its lease and is tried again.
TIME_LIMITS = {"scoring": 15 * 60, "boards": 60 * 60, "mail": 60, "slow": 12 * 60 * 60}

app = Celery("heldout", include=["heldout.results.tasks"])
app.conf.update(
    broker_url=settings.REDIS_URL or "memory://",
    broker_transport_options={} if settings.REDIS_URL else {"polling_interval": 0.005},
    broker_connection_retry_on_startup=True,
    broker_connection_max_retries=None,
    task_ignore_result=True,
    task_default_queue="scoring",
    worker_prefetch_multiplier=1,
    worker_hijack_root_logger=False,
    worker_enable_remote_control=False,
    beat_schedule={
        "sweep": {"task": "heldout.sweep", "schedule": SWEEP_SECONDS, "options": {"expires": SWEEP_SECONDS}}
    },
)
