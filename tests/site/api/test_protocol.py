import re
from pathlib import Path

import pytest
import time_machine
from django.core.management import call_command
from schemathesis.core.failures import FailureGroup

from harness import factories as make
from heldout.api.accounts import AccountSerializer
from tests.site.api.calling import Client, address, api_schema, client_of, ok

pytestmark = pytest.mark.django_db


def test_the_schema_is_valid_and_generates_without_a_warning(tmp_path):
    call_command("spectacular", "--validate", "--fail-on-warn", "--file", tmp_path / "schema.yaml")
    assert "/api/v1/submissions/{id}/" in ok(client_of().get("/api/v1/schema/"))["paths"]


def test_a_reply_that_strays_from_the_schema_fails_these_tests(monkeypatch):
    monkeypatch.setattr(AccountSerializer, "to_representation", lambda self, user: {"id": "one"})
    with pytest.raises(FailureGroup):
        client_of(make.make_user()).get("/api/v1/account/")


def test_the_manual_names_only_calls_that_exist():
    manual = (Path(__file__).parents[3] / "docs" / "api.md").read_text().partition("## Calls")[2]
    calls = re.findall(r"`(?:(GET|POST|PUT|PATCH|DELETE) )?([\w/{}-]+/)[^`/]*`", manual)
    assert len(calls) > 40
    for method, path in calls:
        path = path.replace("T/", "C/tasks/{task}/").replace("C/", "challenges/{challenge}/")
        assert not method or method.lower() in api_schema().raw_schema["paths"][f"/api/v1/{path}"]
        assert f"/api/v1/{path}" in api_schema().raw_schema["paths"]


def test_neither_html_nor_options_tells_of_other_people():
    task = make.make_task(make.make_challenge("c", make.make_user("hidden-organizer", may_organize=True)))
    make.upload(make.make_member(task.challenge, "hidden-team", "hidden-member"), task)
    stranger = client_of(make.make_user())

    for template in api_schema().raw_schema["paths"]:
        path = re.sub(r"{\w+}", "1", template.replace("{challenge}", "c").replace("{task}", "task"))
        for reply in (stranger.options(path), stranger.get(path, HTTP_ACCEPT="text/html")):
            assert "html" not in reply["Content-Type"]
            assert b"hidden-" not in reply.getvalue()
        assert stranger.options(path).status_code == 405


def test_a_browser_session_is_no_token():
    client = client_of()
    client.force_login(make.make_user())
    ok(client.get("/api/v1/account/"), 401)


@pytest.mark.parametrize("token", ["wrong", "\xff\xfe", "a\0b", "a b", ""])
def test_a_bad_token_is_refused(token):
    ok(Client(headers={"Authorization": f"Bearer {token}"}).get("/api/v1/challenges/"), 401)


def test_the_rate_limit_is_for_each_caller_and_minute(settings):
    settings.API_CALLS_PER_MINUTE = 2
    busy, url = client_of(make.make_user()), "/api/v1/challenges/"
    with time_machine.travel("2030-01-01T12:00:45Z", tick=False) as clock:
        replies = [busy.get(url) for _ in range(3)]
        assert [reply.status_code for reply in replies] == [200, 200, 429]
        assert replies[2]["Retry-After"] == "15"
        ok(client_of(make.make_user()).get(url))
        assert [client_of().get(url).status_code for _ in range(3)] == [200, 200, 429]
        clock.shift(15)
        ok(busy.get(url))


def test_an_upload_without_the_last_slash_is_not_redirected():
    task = make.make_task()
    assert "slash" in ok(client_of().post(f"{address(task)}submissions"), 404)["detail"]


@pytest.mark.parametrize(
    ("field", "value", "cause"),
    [
        ("total_qouta", 1, "total_qouta: There is no such field."),
        ("title", "a\0b", "Null characters"),
        ("total_quota", 10**30, "total_quota"),
        ("ladder_step", "NaN", "number"),
        ("closes", "9999-12-31T23:59Z", "year"),
        ("opens", "0001-01-01T00:00+01:00", "opens"),
        ("closes", "2999-01-01T12:00", "offset"),
    ],
)
def test_a_bad_field_is_named(field, value, cause):
    task = make.make_task()
    reply = client_of(make.organizer_of(task)).patch(f"{address(task)}phases/main/", {field: value})
    (fault,) = ok(reply, 400)["faults"]
    assert cause in fault["cause"]


@pytest.mark.parametrize(
    ("body", "status"),
    [
        ("{", 400),
        ("[]", 400),
        ('{"name": NaN}', 400),
        ('{"\\ud800": 1}', 400),
        ("[" * 10**5, 400),
        (" " * 2**22, 413),
    ],
    ids=["cut off", "a list", "NaN", "half a character", "deep", "long"],
)
def test_a_bad_body_is_refused(body, status):
    ok(client_of(make.make_user()).post("/api/v1/tokens/", body, content_type="application/json"), status)
