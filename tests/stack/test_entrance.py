"""Signing up and in on a real server: a whole class at once, and with ORCID through a local stand-in."""

import json
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qsl, urlsplit

import pytest
import requests

from harness.classroom import class_enters, form_send
from harness.sites import Embedded

pytestmark = pytest.mark.stack

# ORCID's own example record.
ORCID = "0000-0002-1825-0097"
TOKEN = (200, {"access_token": "secret", "orcid": ORCID})
PERSON = {
    "name": {"given-names": {"value": "Test"}, "family-name": {"value": "Record"}},
    "emails": {"email": [{"email": "record@example.org"}]},
}
RECORD = (200, {"orcid-identifier": {"path": ORCID}, "person": PERSON})
HANG_UP = (0, None)


class StandIn(BaseHTTPRequestHandler):
    def do_GET(self):
        if self.path.startswith("/oauth/authorize"):
            query = dict(parse_qsl(urlsplit(self.path).query))
            self.send_response(302)
            self.send_header("Location", f"{query['redirect_uri']}?code=1&state={query['state']}")
            self.end_headers()
        else:
            self.answer(*self.server.record)

    def do_POST(self):
        self.rfile.read(int(self.headers["Content-Length"]))
        self.answer(*self.server.token)

    def answer(self, status, body):
        if status:
            self.send_response(status)
            if not isinstance(body, str):
                self.send_header("Content-Type", "application/json")
            self.end_headers()
            self.wfile.write((body if isinstance(body, str) else json.dumps(body)).encode())

    def log_message(self, *_):
        pass


@pytest.fixture(scope="module")
def orcid():
    with ThreadingHTTPServer(("127.0.0.1", 0), StandIn) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield server
        server.shutdown()


@pytest.fixture(scope="module")
def site(orcid):
    url = f"http://127.0.0.1:{orcid.server_port}"
    with Embedded(ORCID_CLIENT_ID="id", ORCID_SECRET="secret", ORCID_URL=url, ORCID_API_URL=url) as running:
        yield running


def with_orcid(site):
    browser = requests.Session()
    return browser, form_send(browser, f"{site.url}/accounts/orcid/login/", {})


def test_orcid_signs_a_person_in_and_fills_the_profile(site, orcid):
    orcid.token, orcid.record = TOKEN, RECORD

    for _ in ("the first time", "again"):
        browser, _ = with_orcid(site)
        profile = browser.get(f"{site.url}/account/").text
        assert 'value="Test Record"' in profile
        assert ORCID in profile


@pytest.mark.parametrize(
    ("token", "record"),
    [
        ((401, {"error": "invalid_client"}), RECORD),
        ((200, {"access_token": "secret"}), RECORD),
        ((200, "<html>Maintenance</html>"), RECORD),
        ((200, 7), RECORD),
        (HANG_UP, RECORD),
        (TOKEN, (409, {"response-code": 409, "user-message": "The ORCID record is locked."})),
        (TOKEN, (500, {})),
        (TOKEN, (502, "<html>Bad gateway</html>")),
        (TOKEN, (200, [])),
        (TOKEN, (200, {"orcid-identifier": {"path": "0000-0000-0000-0000"}})),
        (TOKEN, HANG_UP),
    ],
)
def test_an_error_from_orcid_is_explained(site, orcid, token, record):
    orcid.token, orcid.record = token, record

    _, page = with_orcid(site)

    assert page.status_code < 500
    assert "ORCID did not sign you in" in page.text


def test_a_class_of_100_behind_one_address_signs_up_and_in(site):
    assert class_enters(site.url, 100) == 100
