"""Schemathesis makes up requests for every call. None may crash, and every reply must fit the schema."""

import pytest
import schemathesis
from django.core import signals
from django.core.files.base import ContentFile
from django.core.handlers.wsgi import WSGIHandler
from django.db import close_old_connections, transaction
from hypothesis import HealthCheck, Phase, given, settings
from hypothesis import strategies as st
from schemathesis.checks import not_a_server_error
from schemathesis.specs.openapi import checks

from heldout.challenges import content, teams
from heldout.challenges.models import DataFile, Page
from heldout_scoring.writing import write_table
from tests import factories as make
from tests.api.calling import api_schema, token_of

pytestmark = [pytest.mark.stack, pytest.mark.django_db]

CHECKS = [
    not_a_server_error,
    checks.status_code_conformance,
    checks.content_type_conformance,
    checks.response_schema_conformance,
]
# What breaks databases, clocks and parsers, and a generator seldom draws.
AWKWARD = ["\0", "", "=1\r\n", 2**31, 2**63, -(2**63) - 1, 1e308, "NaN", "inf", None, [], {}]
AWKWARD += ["9999-12-31T23:59:59-12:00", "9999-12-31T23:59:59Z", "0001-01-01T00:00:00Z"]


@pytest.fixture
def application():
    """As with Django's test client, a request must not close the test's connection."""
    for signal in (signals.request_started, signals.request_finished):
        signal.disconnect(close_old_connections)
    yield WSGIHandler()
    for signal in (signals.request_started, signals.request_finished):
        signal.connect(close_old_connections)


def populated():
    """Two callers' tokens, and real values for the fields that name things, so that requests get far."""
    challenge = make.make_challenge(time_zone="Pacific/Kiritimati")
    task, organizer = make.make_task(challenge, feedback="open"), make.organizer_of(challenge)
    member = make.make_member(challenge)
    upload, baseline = make.upload(member, task), make.add_baseline(task)
    content.page_save(actor=organizer, page=Page(challenge=challenge, slug="page", title="Page", body="Text"))
    data = content.data_file_add(actor=organizer, data_file=DataFile(task=task), file=ContentFile(b"1", "a"))
    consortium = teams.consortium_create(
        actor=organizer, challenge=challenge, name="All", teams=[upload.team]
    )
    invitation = teams.invitation_create(actor=member, challenge=challenge, team=upload.team)
    make.work()
    names = {"challenge": challenge.slug, "task": task.slug, "phase": "main", "slug": "page"}
    names |= {"team": upload.team_id, "token": invitation.token}
    ids = {"submissions": upload, "baselines": baseline, "data": data, "teams": upload.team}
    ids |= {"consortium-links": consortium.links.get(), "registrations": member.registrations.get()}
    fields = {"file": write_table(make.prediction(task)), "gold": write_table(make.labels())}
    fields |= {"team": upload.team_id, "consortium": consortium.pk, "method": "naive", "reason": "A reason."}
    return [token_of(organizer), token_of(member)], names, ids, fields


@pytest.mark.parametrize("mode", list(schemathesis.GenerationMode), ids=lambda mode: mode.value)
@pytest.mark.parametrize(
    "operation", [found.ok() for found in api_schema().get_all_operations()], ids=lambda o: o.label
)
def test_no_request_crashes_and_replies_fit_the_schema(application, operation, mode):
    tokens, names, ids, fields = populated()
    collection = operation.path.partition("/{id}")[0].rpartition("/")[2]
    names |= {"id": ids[collection].pk} if collection in ids else {}

    @settings(
        max_examples=40 if operation.body else 8,
        suppress_health_check=list(HealthCheck),
        phases=[Phase.generate],
    )
    @given(operation.as_strategy(generation_mode=mode), st.data())
    def call(case, data):
        real = data.draw(st.integers(0, 7)) < 7
        if real:
            case.path_parameters = {
                name: names.get(name, value) for name, value in case.path_parameters.items()
            }
        if isinstance(case.body, dict) and case.body:
            case.body |= {name: fields[name] for name in case.body.keys() & fields.keys() if real}
            if case.media_type == "application/json" and data.draw(st.booleans()):
                case.body[data.draw(st.sampled_from(sorted(case.body)))] = data.draw(st.sampled_from(AWKWARD))
        for token in tokens:
            with transaction.atomic():
                case.call_and_validate(
                    app=application, headers={"Authorization": f"Bearer {token}"}, checks=CHECKS
                )
                transaction.set_rollback(True)

    call()
