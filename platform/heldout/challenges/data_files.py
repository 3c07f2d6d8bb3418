"""Services for the data files that teams download."""

from django.core.files.base import File
from django.db import transaction

from heldout.challenges.access import (
    Actor,
    audit,
    require_organizer,
)
from heldout.challenges.leaks import apart_from_golds
from heldout.challenges.models import DataFile
from heldout.common.records import changes, save_valid
from heldout.common.storage import file_name, storing


def data_file_add(*, actor: Actor, data_file: DataFile, file: File) -> DataFile:
    """A data file with no name takes that of the upload."""
    challenge = data_file.task.challenge
    require_organizer(actor, challenge)
    data_file.name = data_file.name or file_name(file)
    data_file.size = file.size
    with storing() as store:
        data_file.file = store("data", file)
        with apart_from_golds(challenge, data_file=data_file):
            save_valid(data_file)
            audit(actor, challenge, "data file added", f"{data_file.task}: {data_file.name}")
    return data_file


@transaction.atomic
def data_file_update(*, actor: Actor, data_file: DataFile) -> DataFile:
    """Its name, role and description. The content never changes."""
    challenge = data_file.task.challenge
    require_organizer(actor, challenge)
    changed = changes(data_file)
    save_valid(data_file)
    if changed:
        audit(actor, challenge, "data file changed", f"{data_file.task}, {data_file.name}: {changed}")
    return data_file


@transaction.atomic
def data_file_delete(*, actor: Actor, data_file: DataFile) -> None:
    challenge = data_file.task.challenge
    require_organizer(actor, challenge)
    audit(actor, challenge, "data file deleted", f"{data_file.task}: {data_file.name}")
    data_file.delete()
