import numpy as np
import pytest
from django.core.files.base import ContentFile

from harness.factories import QUICK, add_baseline, make_member, make_task, organizer_of, publish, upload, work
from heldout.challenges.data_files import data_file_add
from heldout.challenges.evaluations import Scoring
from heldout.challenges.models import DataFile
from heldout.common.errors import Conflict
from heldout.common.storage import table_read
from heldout.disclosure.visibility import disclosure, standings
from heldout.submissions.baselines import baseline_delete, baseline_request
from heldout.submissions.models import Baseline
from heldout_baselines.phospho.simulate import simulate_challenge
from heldout_baselines.proteomics.simulate import simulate_cohort
from heldout_scoring.table import Table

pytestmark = pytest.mark.django_db


def fit(method, gold, files, threshold=None):
    task = make_task(gold=gold, scoring=Scoring(threshold=threshold, plan=QUICK))
    for name, data in files.items():
        data_file = DataFile(task=task, role="" if "." in name else name)
        data_file_add(actor=organizer_of(task), data_file=data_file, file=ContentFile(data, name=name))
    baseline = baseline_request(actor=organizer_of(task), task=task, method=method)
    work(slow=True)
    return Baseline.objects.get(pk=baseline.pk)


def predicted(baseline):
    return table_read(baseline.submission.table).values


@pytest.mark.parametrize(
    ("method", "simulate", "threshold"), [("amg", simulate_challenge, 3), ("ardigen", simulate_cohort, None)]
)
def test_a_fitted_baseline_stands_on_the_board_and_every_team_is_tested_against_it(
    method, simulate, threshold
):
    simulated = simulate(0)
    task = fit(method, simulated.gold, simulated.files, threshold).task
    upload(make_member(task.challenge), task, skill=0)
    work()

    baseline, team = standings(disclosure(organizer_of(task), task.phases.get(), exact=True))["entries"]

    assert (baseline["name"], baseline["role"], baseline["beats_random"]) == (method, "baseline", True)
    assert team["vs_baseline"][method]["difference"] < 0


def test_a_baseline_follows_the_tasks_threshold_and_never_the_gold():
    study = simulate_challenge(0)
    other_gold = Table(study.gold.rows, study.gold.columns, study.gold.values[::-1])

    usual = predicted(fit("naive", study.gold, study.files, 3))

    assert np.array_equal(predicted(fit("naive", other_gold, study.files, 3)), usual)
    assert not np.array_equal(predicted(fit("naive", study.gold, study.files, 2)), usual)


def test_a_baseline_that_lacks_its_data_fails_with_the_cause():
    baseline = fit("lvq", simulate_challenge(0).gold, {"notes.txt": b"Nothing to learn from."}, 3)

    assert (baseline.status, baseline.attempts) == ("failed", 1)
    assert "Phospho" in baseline.error


def test_a_published_baseline_stays():
    task = make_task()
    dropped, kept = add_baseline(task, "dropped"), add_baseline(task, "kept")
    work()
    baseline_delete(actor=organizer_of(task), baseline=dropped)
    publish(task)

    assert [e["name"] for e in standings(disclosure(organizer_of(task), task.phases.get()))["entries"]] == [
        "kept"
    ]
    with pytest.raises(Conflict):
        baseline_delete(actor=organizer_of(task), baseline=kept)
