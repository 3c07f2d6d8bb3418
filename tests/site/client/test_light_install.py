"""The teams' package, installed with its own dependencies into an empty environment."""

import json
import sys
import venv

import pytest

from harness.processes import clean_environment
from harness.servers import ROOT
from harness.sites import Embedded
from tests.stack.test_installed import run

pytestmark = pytest.mark.stack

MOST_PACKAGES = 25
FROM_PYTHON = """
import os, sys
from heldout.client import connect
os.environ["HELDOUT_TOKEN"] = sys.argv[2]
task = connect(sys.argv[1])
prediction = task.template().fillna(0.25)
prediction.iloc[0] = 0.75
print(task.submit(prediction)["status"], len(task.leaderboard().columns) > 0)
"""


def team_on_a_task():
    """Runs inside the site."""
    from harness import factories as make
    from heldout_scoring.writing import write_table
    from tests.site.api.calling import token_of

    task = make.make_task(feedback="open")
    files = {"gold.tsv": write_table(make.labels()), "mine.tsv": write_table(make.prediction(task))}
    return task.get_absolute_url(), token_of(make.make_member(task.challenge)), files


@pytest.mark.parametrize("source", ["wheel", "git"])
def test_it_is_light_and_submits_and_scores_at_home(tmp_path, source):
    venv.create(tmp_path / "env")
    python, heldout = (tmp_path / "env" / "bin" / name for name in ("python", "heldout"))
    pip = [sys.executable, "-m", "pip", "--python", python]
    if source == "wheel":
        run(sys.executable, "-m", "build", "--wheel", "--no-isolation", "--outdir", tmp_path, ROOT / "client")
    run(*pip, "install", next(tmp_path.glob("*.whl"), f"git+{ROOT.as_uri()}#subdirectory=client"))

    installed = {package["name"].lower() for package in json.loads(run(*pip, "list", "--format", "json"))}
    assert len(installed) <= MOST_PACKAGES
    assert not installed & {"django", "celery", "torch"}
    assert "serve" not in run(heldout, "--help", cwd=tmp_path)

    with Embedded() as site:
        page, token, files = site.call(f"{__name__}:team_on_a_task")
        for name, content in files.items():
            (tmp_path / name).write_bytes(content)
        environment = clean_environment() | {"HELDOUT_TOKEN": token, "HELDOUT_URL": site.url + page}
        sent = json.loads(run(heldout, "submit", "mine.tsv", "--json", cwd=tmp_path, env=environment))
        assert sent["status"] == "scored"
        assert run(python, "-c", FROM_PYTHON, site.url + page, token, cwd=tmp_path).split() == [
            "scored",
            "True",
        ]

    for command in ("score", "analyze"):
        assert "mine" in run(heldout, command, "--gold", "gold.tsv", "mine.tsv", cwd=tmp_path)
