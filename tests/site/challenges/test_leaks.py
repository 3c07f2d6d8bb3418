"""The gold cannot leave by a side door."""

import pytest

from harness import factories as f
from heldout.challenges import content, data_files
from heldout.challenges.access import OPERATOR
from heldout.challenges.models import DataFile, Team
from heldout.challenges.teams import (
    registration_create,
    team_create,
)
from heldout.common.errors import Conflict, NotAllowed
from heldout.editions import publication
from heldout_scoring.errors import InvalidInput
from tests.site.boards.helpers import correct

pytestmark = pytest.mark.django_db


def test_a_gold_is_not_released_while_another_task_runs_on_it():
    task = f.make_task()
    twin = f.make_task(task.challenge, slug="twin")
    f.publish(task)

    with pytest.raises(Conflict, match="same gold standard"):
        publication.gold_release(actor=OPERATOR, task=task)
    f.publish(twin)
    assert publication.gold_release(actor=OPERATOR, task=task).gold_released


def share(task, table):
    return data_files.data_file_add(actor=OPERATOR, data_file=DataFile(task=task), file=f.as_file(table))


def test_a_secret_gold_is_no_data_file_of_any_task():
    task = f.make_task()
    other = f.make_task(task.challenge, f.labels(1), slug="other")
    share(task, f.labels(2))

    for act in [
        lambda: share(other, f.labels()),
        lambda: correct(other, gold_file=f.as_file(f.labels(2))),
        lambda: f.make_task(task.challenge, f.labels(2), slug="third"),
    ]:
        with pytest.raises(InvalidInput, match="is the gold standard of"):
            act()
    f.publish(task, release_gold=True)
    share(other, f.labels())
    assert (DataFile.objects.count(), other.evaluations.count(), task.challenge.tasks.count()) == (2, 1, 2)


def test_a_draft_with_its_gold_among_the_data_cannot_open():
    challenge = f.make_challenge(visibility="draft")
    share(f.make_task(challenge), f.labels())
    challenge.visibility = "public"

    with pytest.raises(InvalidInput, match="is the gold standard of"):
        content.challenge_update(actor=OPERATOR, challenge=challenge)


def test_a_former_organizer_joins_no_team_until_the_gold_is_released():
    task, former = f.make_task(), f.make_user()
    challenge = task.challenge
    content.organizer_add(actor=OPERATOR, challenge=challenge, user=former)
    content.organizer_remove(actor=OPERATOR, challenge=challenge, user=former)
    registration_create(user=former, challenge=challenge)

    with pytest.raises(NotAllowed, match="were an organizer"):
        team_create(actor=former, team=Team(challenge=challenge, name="Insiders"))
    f.publish(task, release_gold=True)
    assert (
        team_create(actor=former, team=Team(challenge=challenge, name="Insiders")).members().get() == former
    )
