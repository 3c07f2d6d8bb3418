"""The `heldout` command, except that scoring poison.tsv kills the process, and hang.tsv hangs at first."""

import os
import signal
import threading
from dataclasses import replace

import django

HANG_SECONDS = 8

if __name__ == "__main__":
    os.environ["DJANGO_SETTINGS_MODULE"] = "heldout.settings"
    django.setup()
    from heldout.cli.main import cli
    from heldout.jobs.registry import handlers
    from heldout.submissions.models import Submission

    handler = handlers()[Submission]

    def poisoned(submission, progress):
        if submission.file_name == "poison.tsv":
            os.kill(os.getpid(), signal.SIGKILL)
        if submission.file_name == "hang.tsv" and submission.attempts == 1:
            threading.Event().wait()
        return handler.run(submission, progress)

    handlers()[Submission] = replace(handler, run=poisoned)
    # The process that sends a wake-up sets its time limit.
    from heldout.jobs.queues import TIME_LIMITS

    TIME_LIMITS["scoring"] = HANG_SECONDS
    cli()
