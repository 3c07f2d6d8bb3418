"""What the upgrade makes of the people that 0.1 stored."""

from importlib import import_module

import pytest
from django.apps import apps

from harness import factories as f
from heldout.accounts.models import User
from heldout.challenges.access import OPERATOR, audit, was_organizer
from heldout.challenges.models import Invitation

pytestmark = pytest.mark.django_db


def test_former_organizers_invitations_and_addresses():
    challenge = f.make_challenge()
    former, named, finder = f.make_user(), f.make_user(), f.make_user()
    member = f.make_member(challenge)
    audit(OPERATOR, challenge, "organizer removed", former)
    audit(OPERATOR, challenge, "invitation sent", named)
    Invitation.objects.bulk_create(
        Invitation(challenge=challenge, **fields)
        for fields in [
            {"user": named},
            {"email": "new@example.org"},
            {"user": finder},
            {"user": finder, "email": "meant@example.org"},
        ]
    )
    User.objects.filter(pk=member.pk).update(email="Fay@Example.org")

    import_module("heldout.challenges.migrations.0009_people_of_0_1").fill(apps, None)
    import_module("heldout.accounts.migrations.0004_lower_case_addresses").lower_addresses(apps, None)

    assert [was_organizer(user, challenge) for user in (former, named)] == [True, False]
    assert [row.personal for row in Invitation.objects.filter(from_organizers=True)] == [
        True,
        True,
        False,
        False,
    ]
    assert member.registrations.get().address == ""
    assert User.objects.get(pk=member.pk).email == "fay@example.org"
