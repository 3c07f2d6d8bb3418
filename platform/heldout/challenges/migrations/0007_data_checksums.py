import hashlib
from contextlib import suppress

from django.apps.registry import Apps
from django.core.files.storage import default_storage
from django.db import migrations


def checksums_fill(apps: Apps, _: object) -> None:
    """A file that the store has lost stays without one."""
    for data in apps.get_model("challenges", "DataFile").objects.filter(sha256="").exclude(file=""):
        with suppress(FileNotFoundError), default_storage.open(data.file) as file:
            data.sha256 = hashlib.file_digest(file, "sha256").hexdigest()
            data.save(update_fields=["sha256"])


class Migration(migrations.Migration):
    dependencies = [("challenges", "0006_data_links")]

    operations = [migrations.RunPython(checksums_fill, migrations.RunPython.noop)]
