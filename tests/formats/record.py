"""Record what this version stores, for every later one to open. Run it for each release:

python -m tests.formats.record
"""

import os
import shutil
import subprocess
import sys
from importlib.metadata import version
from pathlib import Path
from tempfile import TemporaryDirectory

import django


def seed():
    django.setup()
    from django.db import connection

    from harness.factories import work
    from heldout.results.models import Resample
    from heldout.server.schema import schema_update
    from tests.site.scenes import eventful_challenge

    schema_update()
    eventful_challenge()
    work()
    assert Resample.objects.exists()
    connection.cursor().execute("VACUUM")
    connection.close()


def run(*arguments):
    return subprocess.run([sys.executable, "-m", *arguments], check=True, capture_output=True).stdout


if __name__ == "__main__":
    target = Path(__file__).parent / version("heldout")
    target.mkdir()
    with TemporaryDirectory() as folder:
        os.environ.update(HELDOUT_DATA_DIR=folder, DJANGO_SETTINGS_MODULE="heldout.settings")
        os.environ["HELDOUT_SECRET_KEY"] = "kept out of the folder"
        seed()
        shutil.make_archive(str(target / "data-folder"), "zip", folder)
        run("heldout", "backup", str(target / "backup.zip"))
        run("heldout", "challenge", "export", "eventful", "-o", str(target / "archive.zip"))
        (target / "contents.json").write_bytes(run("tests.formats.contents", folder))
    run("tests.formats.mid_phase", "record", target.name)
