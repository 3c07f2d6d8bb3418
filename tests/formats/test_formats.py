"""What any version stored opens whole. Never rewrite a released version's folder to make this pass."""

import json
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

HERE = Path(__file__).parent
VERSIONS = sorted(path.parent.name for path in HERE.glob("*/contents.json"))


def run(*arguments):
    done = subprocess.run([sys.executable, "-m", *arguments], capture_output=True, cwd=HERE.parents[1])
    assert done.returncode == 0, done.stderr.decode()
    return done.stdout


def test_a_version_is_recorded():
    assert VERSIONS


@pytest.mark.parametrize("version", VERSIONS)
@pytest.mark.parametrize("form", ["data-folder", "backup", "archive"])
def test_it_opens_whole(version, form, tmp_path):
    stored, expected = (
        HERE / version / f"{form}.zip",
        json.loads((HERE / version / "contents.json").read_text()),
    )

    if form == "data-folder":
        shutil.unpack_archive(stored, tmp_path)
    elif form == "backup":
        run("heldout", "restore", stored, "--data-dir", tmp_path)
    else:
        run("heldout", "challenge", "import", stored, "--data-dir", tmp_path)
        expected["password works"] = False

    assert json.loads(run("tests.formats.contents", tmp_path)) == expected
