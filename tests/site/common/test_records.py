"""Saving rows."""

from datetime import UTC, datetime

import pytest

from harness import factories as f
from heldout.challenges import content
from heldout.challenges.access import OPERATOR
from heldout.challenges.models import Page
from heldout.common.errors import Conflict
from heldout.common.records import changes
from heldout_scoring.errors import InvalidInput

pytestmark = pytest.mark.django_db


def test_a_duplicate_that_validation_could_not_see_is_a_conflict(monkeypatch):
    fields = {"challenge": f.make_challenge(), "slug": "faq", "title": "FAQ", "body": "Text."}
    content.page_save(actor=OPERATOR, page=Page(**fields))
    monkeypatch.setattr(Page, "validate_constraints", lambda *_, **__: None)

    with pytest.raises(Conflict, match="a moment ago"):
        content.page_save(actor=OPERATOR, page=Page(**fields))


@pytest.mark.django_db
def test_changes_are_in_peoples_words_and_the_challenges_time_zone():
    challenge = f.make_challenge(time_zone="Asia/Tokyo")
    phase = f.make_task(challenge).phases.get()
    phase.closes, phase.total_quota, phase.feedback = datetime(2030, 1, 1, 23, tzinfo=UTC), 3, "guarded"
    challenge.requires_approval, challenge.rules = True, "None."

    assert str(changes(phase)) == (
        "Closes from none to 2030-01-02 at 08:00 (Asia/Tokyo); Feedback from Blind to Guarded; "
        "Uploads per team in total from none to 3"
    )
    assert str(changes(challenge)) == "Rules edited; “Organizers approve each registration” switched on"


@pytest.mark.django_db
def test_faults_name_fields_as_the_forms_do():
    with pytest.raises(InvalidInput, match=r"^Forum address: Enter a valid URL"):
        f.make_challenge(forum_url="forum")
    with pytest.raises(InvalidInput, match=r"^Another challenge has this short name"):
        f.make_challenge(f.make_challenge().slug)
