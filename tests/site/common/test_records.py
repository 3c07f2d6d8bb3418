"""Saving rows."""

import pytest

from harness import factories as f
from heldout.challenges import content
from heldout.challenges.access import OPERATOR
from heldout.challenges.models import Page
from heldout.common.errors import Conflict

pytestmark = pytest.mark.django_db


def test_a_duplicate_that_validation_could_not_see_is_a_conflict(monkeypatch):
    fields = {"challenge": f.make_challenge(), "slug": "faq", "title": "FAQ", "body": "Text."}
    content.page_save(actor=OPERATOR, page=Page(**fields))
    monkeypatch.setattr(Page, "validate_constraints", lambda *_, **__: None)

    with pytest.raises(Conflict, match="a moment ago"):
        content.page_save(actor=OPERATOR, page=Page(**fields))
