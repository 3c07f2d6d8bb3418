"""The `heldout` command, except that scoring a file called poison.tsv kills the process."""

import os
import signal

import django

if __name__ == "__main__":
    os.environ["DJANGO_SETTINGS_MODULE"] = "heldout.settings"
    django.setup()
    from heldout.cli.main import cli
    from heldout.jobs import runner

    def die_of_poison(submission, _):
        if submission.file_name == "poison.tsv":
            os.kill(os.getpid(), signal.SIGKILL)
        return runner.submission_score(submission)

    runner.HANDLERS[runner.Submission] = die_of_poison
    cli()
