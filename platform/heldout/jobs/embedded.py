"""Workers inside the web server, for a site with no Redis.

Celery's memory broker feeds a worker thread, which scores. Boards and slow work run in child processes, so
that they never hold the interpreter that answers requests.
"""

import logging
import multiprocessing
import os
import threading
from collections.abc import Callable
from multiprocessing.util import Finalize
from queue import SimpleQueue

from heldout.jobs import runner, tasks
from heldout.jobs.broker import wake_embedded_workers
from heldout.jobs.celery_app import TIME_LIMITS, app
from heldout.jobs.child import Child
from heldout.jobs.sweeper import sweep_forever

logger = logging.getLogger(__name__)

SLOW_NICENESS = 10


class Lane:
    """Runs one queue's jobs in order, outside the Celery worker's threads."""

    def __init__(self, run: Callable[[str, int], None], sweep_now: threading.Event) -> None:
        self._run = run
        self._sweep_now = sweep_now
        self._waiting: set[tuple[str, int]] = set()
        self._jobs: SimpleQueue[tuple[str, int]] = SimpleQueue()
        threading.Thread(target=self._work, daemon=True).start()

    def __call__(self, label: str, pk: int) -> None:
        if (label, pk) not in self._waiting:
            self._waiting.add((label, pk))
            self._jobs.put((label, pk))

    def _work(self) -> None:
        while job := self._jobs.get():
            self._waiting.discard(job)
            try:
                self._run(*job)
            except Exception:
                logger.exception("%s %s could not be run.", *job)
            # A child cannot reach the broker, so what it queued waits for a sweep.
            self._sweep_now.set()


def workers_start() -> None:
    sweep_now = threading.Event()
    boards = Child(time_limit=TIME_LIMITS["boards"])
    boards.start()
    slow = Child(time_limit=TIME_LIMITS["slow"], niceness=SLOW_NICENESS)
    runners = {"boards": boards.run, "slow": slow.run, "mail": tasks.run_here}
    tasks.ELSEWHERE.update({queue: Lane(run, sweep_now) for queue, run in runners.items()})
    worker = app.WorkController(
        pool_cls="threads",
        concurrency=2,
        prefetch_multiplier=0,
        queues=["scoring", *tasks.ELSEWHERE],
        without_mingle=True,
        without_gossip=True,
        without_heartbeat=True,
    )
    wake_embedded_workers()
    runner.leases_expire()
    threading.Thread(target=worker.start, daemon=True).start()
    threading.Thread(target=sweep_forever, kwargs={"sooner": sweep_now}, daemon=True).start()
    if multiprocessing.parent_process():
        # The jobs are safe in the database, and these threads would only trip over an orderly shutdown.
        Finalize(None, os._exit, [0], exitpriority=100)
