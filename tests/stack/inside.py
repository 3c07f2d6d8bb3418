"""What runs on a site's own data, through `Site.call`."""

from django.test import override_settings

from heldout.accounts.services import token_create
from heldout_scoring.writing import write_table
from tests import factories


@override_settings(PASSWORD_HASHERS=["django.contrib.auth.hashers.MD5PasswordHasher"])
def challenge_seed(teams, feedback="blind", **phase):
    """A challenge with one open phase, and a token for its organizer and for each team."""
    task = factories.make_task(feedback=feedback, phase=phase)
    members = [factories.make_member(task.challenge, f"Team {number}") for number in range(teams)]
    organizer, *tokens = (
        token_create(user=user, name="test")[1] for user in [factories.organizer_of(task), *members]
    )
    return {
        "task": task.pk,
        "path": f"/api/v1/challenges/{task.challenge.slug}/tasks/{task.slug}",
        "gold": write_table(factories.labels()),
        "organizer": organizer,
        "tokens": tokens,
    }
