"""A board's file has one order of columns, whatever order the database keeps its JSON in."""

import pytest

from harness import factories as f
from heldout.disclosure.exports import board_csv
from tests.site.boards.helpers import exact, with_teams

pytestmark = pytest.mark.django_db


def reordered(value):
    if isinstance(value, dict):
        return {key: reordered(value[key]) for key in sorted(value, reverse=True)}
    return [reordered(item) for item in value] if isinstance(value, list) else value


def test_the_columns_follow_the_plan_and_not_the_stored_keys():
    task = f.make_task()
    f.add_baseline(task)
    with_teams(task)
    f.work()

    written = board_csv(exact(task))

    assert written.decode("utf-8-sig").startswith("rank,name,role,total,aupr,pcc,bac,")
    assert board_csv(reordered(exact(task))) == written
