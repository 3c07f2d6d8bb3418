from django.apps.registry import Apps
from django.db import migrations
from django.db.models.functions import Lower


def lower_addresses(apps: Apps, schema_editor: object) -> None:
    """An imported address with a capital letter was never found by "Forgot password"."""
    apps.get_model("accounts", "User").objects.update(email=Lower("email"))


class Migration(migrations.Migration):
    dependencies = [("accounts", "0003_heavy_jobs")]

    operations = [migrations.RunPython(lower_addresses, migrations.RunPython.noop)]
