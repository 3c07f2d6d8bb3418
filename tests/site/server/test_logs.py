import json
import logging
import re

import pytest
from django.urls import get_resolver

from harness.servers import ROOT
from heldout.server.logs import JsonLines, TextLines, redacted


@pytest.mark.parametrize(
    ("text", "shown"),
    [
        ("Forbidden: /invitations/SECRET/", "Forbidden: /invitations/[hidden]/"),
        ("GET '/invitations/SECRET' 301", "GET '/invitations/[hidden]' 301"),
        ("/accounts/confirm-email/MQ:1a:SECRET/", "/accounts/confirm-email/[hidden]/"),
        ("/accounts/password/reset/key/1-SECRET/", "/accounts/password/reset/key/[hidden]/"),
        ("/login/callback/?code=SECRET&next=/a/SECRET now", "/login/callback/?[hidden] now"),
        ("No redis://:SEC@RET@redis:6379/0", "No redis://:[hidden]@redis:6379/0"),
        ("postgres://heldout:SECRET@db/heldout", "postgres://heldout:[hidden]@db/heldout"),
        ("Is http://127.0.0.1:8000/challenges/a/ up?", "Is http://127.0.0.1:8000/challenges/a/ up?"),
    ],
)
def test_secrets_are_hidden_and_the_rest_stays(text, shown):
    assert redacted(text) == shown


def routes(patterns, prefix="/"):
    for pattern in patterns:
        route = prefix + str(pattern.pattern).strip("^$")
        yield from routes(pattern.url_patterns, route) if hasattr(pattern, "url_patterns") else [route]


def test_every_route_with_a_token_in_it_is_covered():
    secret = re.compile(r"<(\w+:)?token>|(?<=\?P)<key>")
    with_secrets = [secret.sub("SECRET", r) for r in routes(get_resolver().url_patterns) if secret.search(r)]

    assert len(with_secrets) >= 4
    assert [route for route in with_secrets if "SECRET" in redacted(route)] == []


def test_a_traceback_is_redacted_and_stays_on_its_json_line():
    error = ValueError("two\nlines about /invitations/SECRET/")
    record = logging.makeLogRecord(
        {"msg": "Failed.", "exc_info": (ValueError, error, None), "fields": {"id": 7}}
    )

    line = JsonLines().format(record)

    assert "\n" not in line
    assert "SECRET" not in line + TextLines().format(record)
    assert (json.loads(line)["id"], json.loads(line)["traceback"][:15]) == (7, "ValueError: two")


def test_the_manual_lists_every_variable():
    settings = (ROOT / "platform" / "heldout" / "settings.py").read_text()
    variables = {f"HELDOUT_{name}" for name in re.findall(r'variable\(\s*"([A-Z0-9_]+)"', settings)}
    manual = (ROOT / "docs" / "operating.md").read_text()

    assert set(re.findall(r"HELDOUT_[A-Z0-9_]+", manual)) == variables
