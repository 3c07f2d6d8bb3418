"""The made-up tabular tasks on a site."""

from django.core.files.base import ContentFile

from harness import factories
from harness.tabular_tasks import csv
from heldout.challenges.data_files import data_file_add
from heldout.challenges.evaluations import task_create
from heldout.challenges.models import DataFile, Task


def hosted(made, challenge=None, feedback="open", **fields):
    """The task on a site, with its data files under their roles."""
    challenge = challenge or factories.make_challenge()
    organizer = factories.organizer_of(challenge)
    task = Task(challenge=challenge, **{"slug": "task", "title": "Task"} | fields)
    gold = ContentFile(csv(made.gold), name="gold.csv")
    task = task_create(actor=organizer, task=task, gold_file=gold, scoring=made.scoring)
    for role in ("train", "features"):
        file = ContentFile(csv(getattr(made, role)), name=f"cohort-{role}.csv")
        data_file_add(actor=organizer, data_file=DataFile(task=task, role=role), file=file)
    factories.make_phase(task, feedback=feedback)
    return task
