from django import template
from django.db.models import QuerySet

from heldout.accounts.models import Viewer
from heldout.challenges.data_files import data_files_visible_to
from heldout.challenges.models import DataFile, Task

register = template.Library()


@register.filter
def data_for(task: Task, viewer: Viewer) -> QuerySet[DataFile]:
    return data_files_visible_to(viewer, task)
