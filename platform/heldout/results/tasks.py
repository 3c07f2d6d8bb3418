"""Every Celery task. They take ids and are safe to run twice."""

from collections.abc import Callable

from django.apps import apps
from django.db import close_old_connections

from heldout.celery_app import app
from heldout.results import runner

# By queue, where its jobs run if not in the worker itself. The embedded server fills it.
ELSEWHERE: dict[str, Callable[[str, int], None]] = {}


def run_here(label: str, pk: int) -> None:
    close_old_connections()
    runner.job_run(apps.get_model(label), pk)


# The lease brings back the job of a dead worker, so messages need no late acknowledgement.
@app.task(name="heldout.run")
def run(label: str, pk: int) -> None:
    ELSEWHERE.get(apps.get_model(label).queue, run_here)(label, pk)


@app.task(name="heldout.sweep")
def sweep() -> None:
    close_old_connections()
    runner.sweep()
