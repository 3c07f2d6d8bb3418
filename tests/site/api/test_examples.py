"""The examples in the manual, run as they are written."""

import os
import re
import subprocess
import sys
from pathlib import Path

import pytest

from harness import factories as make
from heldout.challenges.models import Task
from heldout_scoring.writing import write_table
from tests.site.api.calling import token_of

MANUAL = (Path(__file__).parents[3] / "docs" / "api.md").read_text()


@pytest.fixture
def run(site, tmp_path):
    def run_example(heading, program, user):
        code = re.search(rf"### {heading}\n.*?```\w+\n(.*?)```", MANUAL, re.DOTALL)[1]
        environment = os.environ | {"HELDOUT_URL": site, "HELDOUT_TOKEN": token_of(user)}
        done = subprocess.run([*program, code], env=environment, cwd=tmp_path, capture_output=True, text=True)
        assert done.returncode == 0, done.stdout + done.stderr
        return done.stdout

    return run_example


@pytest.fixture
def task(site, tmp_path):
    task = make.make_task(make.make_challenge("translation"), slug="phospho", feedback="open")
    (tmp_path / "prediction.tsv").write_bytes(write_table(make.prediction(task)))
    return task


def test_python(run, task):
    output = run("Python", [sys.executable, "-c"], make.make_member(task.challenge))
    assert f"'total': {task.submissions.get().scores.get(part='live').total}" in output


@pytest.mark.stack
def test_curl(run, task, tmp_path):
    output = run("curl", ["sh", "-ec"], make.make_member(task.challenge))
    assert task.submissions.get().note == "first try"
    assert '"shows":"full"' in output
    assert make.ROWS[0] in (tmp_path / "template.tsv").read_text()


@pytest.mark.stack
def test_curl_opens_a_challenge(run, tmp_path):
    (tmp_path / "gold.tsv").write_bytes(write_table(make.labels()))
    run("Open a challenge", ["sh", "-ec"], make.make_user(may_organize=True))
    task = Task.objects.get(challenge__visibility="public", phases__total_quota=5)
    assert task.current.plan.metrics == ("aupr", "auroc")
