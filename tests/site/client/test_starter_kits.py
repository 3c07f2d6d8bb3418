"""The starter kits, downloaded from a task's page and run against a real server."""

import os
import subprocess
from dataclasses import replace

import nbformat
import pytest
from nbclient import NotebookClient

from harness import factories as make
from harness.hosted_tasks import hosted, hosted_with_a_round
from harness.tabular_tasks import SETTINGS, tabular_task
from tests.site.api.calling import token_of
from tests.site.web.helpers import client_of

ODD_TEXT = "ill\"); stop('x') \\ ''' {{ 7 }} # %% é𝛼`"


def run_notebook(source, folder):
    notebook = nbformat.reads(source.decode(), as_version=4)
    nbformat.validate(notebook)
    NotebookClient(notebook, resources={"metadata": {"path": folder}}).execute()
    return nbformat.writes(notebook)


def run_script(source, folder):
    (folder / "starter.R").write_bytes(source)
    environment = os.environ | {"LC_ALL": "C.UTF-8"}
    done = subprocess.run(
        ["Rscript", "starter.R"], cwd=folder, env=environment, capture_output=True, text=True
    )
    assert done.returncode == 0, done.stderr
    return source.decode() + done.stdout + done.stderr


@pytest.fixture(
    params=[
        ("starter.ipynb", run_notebook),
        pytest.param(("starter.R", run_script), marks=pytest.mark.stack),
    ],
    ids=["notebook", "R"],
)
def first_score(request, site, settings, tmp_path, monkeypatch):
    """Runs a task's kit as a new team, and gives the total of its upload."""
    settings.SITE_URL = site
    name, run = request.param

    def of(task):
        member = make.make_member(task.challenge)
        browser, address, token = client_of(member), task.get_absolute_url() + name, token_of(member)
        monkeypatch.setenv("HELDOUT_TOKEN", token)
        assert address in browser.get(task.get_absolute_url()).text

        assert token not in run(browser.get(address).getvalue(), tmp_path)

        return task.submissions.get().scores.get(part="live").total

    return of


@pytest.mark.parametrize("kind", SETTINGS)
def test_each_kind_gets_a_scored_upload_with_skill(first_score, kind):
    made = tabular_task(kind)
    assert first_score(hosted(made)) > made.skilled


def test_an_organizers_text_stays_text(first_score):
    made = tabular_task("certainty")
    gold, train = (
        part.replace("ill", ODD_TEXT).rename(columns={"state": ODD_TEXT}) for part in (made.gold, made.train)
    )
    scoring = made.scoring.changed(positive=ODD_TEXT, missing=["\n# %%\n1/0"], columns={"values": [ODD_TEXT]})

    task = hosted(replace(made, scoring=scoring, gold=gold, train=train), title=ODD_TEXT)

    assert first_score(task) > made.skilled


def test_a_task_with_no_training_file_still_gets_a_valid_upload(first_score):
    assert first_score(make.make_task(feedback="open")) is not None


def test_the_kit_follows_the_round_that_is_open(first_score):
    made = tabular_task("regression")
    assert first_score(hosted_with_a_round(made)) > made.skilled
