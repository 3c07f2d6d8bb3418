"""Equal values are found whatever template they were sent for."""

import pytest

from harness import factories as f
from heldout.reports.copies import copies_of, open_cases
from heldout_scoring.schema import Scoring
from tests.site.boards.helpers import correct
from tests.site.editions.helpers import apply

pytestmark = pytest.mark.django_db


def test_a_copy_is_found_when_a_correction_lay_between_the_two_uploads():
    task = f.make_task()
    original = f.prediction(task)
    first, second, third = (f.make_member(task.challenge, name) for name in ("First", "Second", "Third"))
    f.upload(first, task, original)
    correct(task, scoring=Scoring(ignored_rows=("P0",), plan=f.QUICK))
    apply(task)

    f.upload(second, task, original)
    f.upload(third, task)
    f.work()

    (flag,) = copies_of(actor=f.organizer_of(task), phase=task.phases.get()).flags
    assert (flag.kind, [team.name for team in flag.uploads]) == ("identical", ["First", "Second"])
    assert open_cases(task) == 1
