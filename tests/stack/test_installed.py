"""Heldout as people install it, far from the checkout."""

import json
import re
import subprocess
import sys
import sysconfig
import venv

import pytest
import requests

from harness.processes import clean_environment, wait_for
from harness.servers import ROOT
from harness.sites import Embedded

pytestmark = pytest.mark.stack

TASK = "/api/v1/challenges/translation-live/tasks/phospho"


def run(*command, **options):
    result = subprocess.run(command, capture_output=True, text=True, **{"env": clean_environment()} | options)
    assert result.returncode == 0, result.stdout + result.stderr
    return result.stdout


def built_wheel(folder):
    """By way of the source distribution, as a release is built."""
    run(sys.executable, "-m", "build", "--no-isolation", "--outdir", folder, ROOT)
    return next(folder.glob("*.whl"))


@pytest.mark.parametrize("source", ["wheel", "git"])
def test_the_installed_demo_serves_styled_pages_and_scores_an_upload(tmp_path, source):
    venv.create(tmp_path / "env")
    python = tmp_path / "env" / "bin" / "python"
    target = built_wheel(tmp_path) if source == "wheel" else f"git+{ROOT.as_uri()}"
    run(sys.executable, "-m", "pip", "--python", python, "install", "--no-deps", target)
    # The dependencies are this environment's. Its link to the checkout is a .pth file, which is not followed.
    (packages,) = (tmp_path / "env").glob("lib/*/site-packages")
    (packages / "dependencies.pth").write_text(sysconfig.get_path("purelib"))
    assert run(python, "-c", "import heldout; print(heldout.__file__)", cwd=tmp_path).startswith(
        str(packages)
    )

    with Embedded(command=[python.with_name("heldout"), "demo"]) as site:
        for path in ("/", "/challenges/translation/tasks/phospho/leaderboard/", "/api/v1/docs/"):
            page = requests.get(site.url + path)
            assets = re.findall(r'(?:href|src)="(/static/[^"]+)"', page.text)
            replies = [requests.get(site.url + asset) for asset in assets]
            assert {reply.status_code for reply in [page, *replies]} == {200}
            assert any(reply.headers["Content-Type"].startswith("text/css") for reply in replies)

        accounts = json.loads((site.folder / "data" / "demo-accounts.json").read_text())
        organizer, team = ({"Authorization": f"Bearer {accounts[role]['token']}"} for role in accounts)
        gold = requests.get(f"{site.url}{TASK}/gold/", headers=organizer).content
        sent = requests.post(f"{site.url}{TASK}/submissions/", headers=team, files={"file": ("a.tsv", gold)})
        assert sent.status_code == 201
        url = f"{site.url}/api/v1/submissions/{sent.json()['id']}/?exact=1"
        scores = wait_for(lambda: requests.get(url, headers=organizer).json()["scores"], "the score")
        assert scores["total"] == pytest.approx(3)
