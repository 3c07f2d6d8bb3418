"""What runs on a site's own data, through `Site.call`."""

import hashlib
import secrets

from django.apps import apps
from django.db import connection, transaction
from django.test import Client, override_settings

from harness import factories
from heldout.accounts.models import Mail, User
from heldout.accounts.services import token_create
from heldout.challenges.access import team_of
from heldout.challenges.models import Allowance, Task
from heldout.common.storage import file_read
from heldout.jobs.registry import handlers
from heldout.server.files import files_named, files_stored
from heldout.submissions.models import Submission
from heldout_scoring.writing import write_table

SCORING_TRIGGERS = {
    "sqlite": """CREATE TRIGGER IF NOT EXISTS scoring AFTER UPDATE OF status ON submissions_submission
        WHEN NEW.status = 'done' BEGIN INSERT INTO scorings VALUES (NEW.id); END""",
    "postgresql": """CREATE OR REPLACE FUNCTION scoring() RETURNS trigger LANGUAGE plpgsql
        AS 'BEGIN INSERT INTO scorings VALUES (NEW.id); RETURN NEW; END';
        CREATE OR REPLACE TRIGGER scoring AFTER UPDATE OF status ON submissions_submission
        FOR EACH ROW WHEN (NEW.status = 'done') EXECUTE FUNCTION scoring()""",
}


@override_settings(PASSWORD_HASHERS=["django.contrib.auth.hashers.MD5PasswordHasher"])
def challenge_seed(teams, feedback="blind", extra_uploads=(), **phase):
    """A challenge with one open phase, and a token for its organizer and for each team.

    The first teams get the `extra_uploads`.
    """
    # A restored site already has the names that the factories count up to.
    slug = f"challenge-{secrets.token_hex(4)}"
    challenge = factories.make_challenge(slug, factories.make_user(f"{slug}-organizer", may_organize=True))
    task = factories.make_task(challenge, feedback=feedback, phase=phase)
    members = [factories.make_member(challenge, f"Team {n}", f"{slug}-{n}") for n in range(teams)]
    for member, extra in zip(members, extra_uploads, strict=False):
        team = team_of(member, task.challenge)
        Allowance.objects.create(phase=task.phases.get(), team=team, extra_uploads=extra)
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


def sign_in(username):
    """The session's key."""
    client = Client()
    client.force_login(User.objects.filter(username=username).first() or factories.make_user(username))
    return client.session.session_key


def addresses_set(task, addresses):
    """Of the teams' members, in the order of the teams."""
    for team, address in zip(
        Task.objects.get(pk=task).challenge.teams.order_by("pk"), addresses, strict=True
    ):
        User.objects.filter(pk__in=[member.pk for member in team.members()]).update(email=address)


def mails():
    return list(Mail.objects.values_list("recipient", "status", "attempts"))


def limits_in_force():
    """PostgreSQL's limit on waiting for a lock inside a transaction, and the rows that a long read finds."""
    with transaction.atomic(), connection.cursor() as cursor:
        cursor.execute("SHOW lock_timeout")
        [limit] = cursor.fetchone()
    return limit, sum(1 for _ in Submission.objects.iterator(1))


def history_seed():
    """A published task with its report, so that most tables have rows."""
    task = factories.make_task(feedback="open")
    factories.add_baseline(task)
    for name in ("Équipe 北京", '=1+1, "quoted"'):
        member = factories.make_member(task.challenge, name)
        token_create(user=member, name="test")
        factories.upload(member, task)
    factories.publish(task)
    factories.work(slow=True)


def scorings_record():
    """Have the database itself note each time that a submission is marked as scored."""
    with connection.cursor() as cursor:
        cursor.execute("CREATE TABLE IF NOT EXISTS scorings (submission bigint)")
        cursor.execute(SCORING_TRIGGERS[connection.vendor])


def submissions(task):
    """By file name."""
    with connection.cursor() as cursor:
        cursor.execute("SELECT submission, count(*) FROM scorings GROUP BY submission")
        scorings = dict(cursor.fetchall())
    rows = list(Submission.objects.filter(task=task).values("id", "file_name", "status", "attempts", "error"))
    named = {row["file_name"]: row | {"scorings": scorings.get(row["id"], 0)} for row in rows}
    assert len(named) == len(rows), "A file was stored twice."
    return named


def jobs(*statuses):
    found = (model.objects.filter(status__in=statuses) for model in handlers())
    return [(type(job).__name__, job.pk) for jobs in found for job in jobs]


def files_astray():
    """Those that no row names, and those that a row names in vain."""
    stored, named = set(files_stored()), files_named()
    return sorted(stored - named), sorted(named - stored)


def contents():
    """Every row, and the digest of every file that a row names."""
    models = apps.get_models(include_auto_created=True)
    rows = {model._meta.label: list(model._base_manager.order_by("pk").values()) for model in models}
    return rows, {name: hashlib.sha256(file_read(name)).hexdigest() for name in files_named()}
