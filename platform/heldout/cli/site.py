"""What the commands that open a site's database have in common."""

import os
from pathlib import Path

import click

data_dir_option = click.option(
    "--data-dir",
    type=click.Path(file_okay=False, path_type=Path),
    help="The folder of the site's database and files.  [default: $HELDOUT_DATA_DIR or heldout-data]",
)


def site_open(data_dir: Path | None, *, migrate: bool = True) -> None:
    """Set Django up, and bring the database to this version."""
    if data_dir:
        os.environ["HELDOUT_DATA_DIR"] = str(data_dir.resolve())
    os.environ["DJANGO_SETTINGS_MODULE"] = "heldout.settings"

    import django
    from django.conf import settings
    from django.core.management import call_command
    from filelock import FileLock

    django.setup()
    if migrate:
        with FileLock(settings.DATA_DIR / "migrate.lock"):
            call_command("migrate", verbosity=0)
            call_command("createcachetable", verbosity=0)
