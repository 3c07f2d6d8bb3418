"""docker-compose.yml as it comes, behind a proxy that ends TLS, with mail."""

import json
import re
import signal
import subprocess
import sys

import pytest
import requests

from harness.processes import wait_for
from harness.servers import ROOT
from harness.sites import Compose, compose_config

pytestmark = pytest.mark.stack

HOST = "challenges.example.org"
PASSWORD = "a long test password"
REQUIRED = {"HELDOUT_URL": f"https://{HOST}", "POSTGRES_PASSWORD": "a", "REDIS_PASSWORD": "b"}
OURS = ("site", "worker", "slow-worker", "mail-worker", "sweep")


@pytest.fixture(scope="module")
def mailbox(tmp_path_factory):
    return tmp_path_factory.mktemp("mail")


@pytest.fixture(scope="module")
def site(mailbox):
    with Compose(HELDOUT_URL=f"https://{HOST}", HELDOUT_EMAIL_URL=f"filemail:///{mailbox}") as site:
        yield site


class Visitor:
    """Sends what a proxy would send on for a browser."""

    def __init__(self, site):
        self._url, self._cookies = site.url, {}

    def open(self, path, form=None):
        headers = {"Host": HOST, "Origin": f"https://{HOST}", "X-Forwarded-Proto": "https"}
        headers["X-Forwarded-For"] = "192.0.2.1"
        data = None if form is None else form | {"csrfmiddlewaretoken": self._cookies["csrftoken"]}
        options = {"headers": headers, "cookies": self._cookies, "data": data, "allow_redirects": False}
        reply = requests.request("GET" if form is None else "POST", self._url + path, **options)
        self._cookies |= {cookie.name: cookie.value for cookie in reply.cookies}
        return reply

    def submit(self, path, **form):
        self.open(path)
        return self.open(path, form)


def mailed_link(mailbox, pattern):
    def found():
        mail = "".join(path.read_text() for path in mailbox.iterdir())
        return re.search(rf"https://{HOST}({pattern}([^/\s]+)/)", mail)

    return wait_for(found, f"a mail with {pattern}").groups()


@pytest.mark.parametrize("missing", REQUIRED)
def test_no_secret_has_a_default(tmp_path, missing):
    result = compose_config(tmp_path, {name: REQUIRED[name] for name in REQUIRED.keys() - {missing}})

    assert result.returncode != 0
    assert missing in result.stderr


def test_the_compose_file_checks_every_service_and_opens_one_local_port(tmp_path):
    result = compose_config(tmp_path, REQUIRED)
    services = json.loads(result.stdout)["services"]

    assert result.stderr == ""
    assert services.keys() == {*OURS, "postgres", "redis"}
    assert all(service["healthcheck"]["test"] and service["restart"] for service in services.values())
    ports = [(name, port["host_ip"]) for name in services for port in services[name].get("ports", [])]
    assert ports == [("site", "127.0.0.1")]
    assert all(services[name]["volumes"] for name in (*OURS, "postgres"))
    assert re.findall(r"^USER (.*)", (ROOT / "Dockerfile").read_text(), re.MULTILINE) == ["heldout"]


def test_djangos_deployment_checks_are_clean(site):
    command = [sys.executable, "manage.py", "check", "--deploy", "--fail-level=WARNING", "--database=default"]
    result = subprocess.run(command, cwd=ROOT, env=site.environment, capture_output=True, text=True)

    assert result.stdout + result.stderr == "System check identified no issues (1 silenced).\n"


def test_only_the_probes_answer_without_tls(site):
    plain = requests.get(site.url, headers={"Host": HOST}, allow_redirects=False)
    secure = Visitor(site).open("/accounts/login/")

    assert (plain.status_code, plain.headers["Location"]) == (301, f"https://{HOST}/")
    assert requests.get(f"{site.url}/readyz", allow_redirects=False).status_code == 200
    assert secure.headers["Strict-Transport-Security"] == "max-age=31536000; includeSubDomains"
    assert [cookie.secure for cookie in secure.cookies] == [True]


def test_the_first_operator_signs_in_without_mail(site):
    made = site.heldout("operator", "operator", "--email", "operator@example.org", input=PASSWORD, text=True)
    visitor = Visitor(site)
    visitor.submit("/accounts/login/", login="operator", password=PASSWORD)

    assert made.returncode == 0, made.stderr
    assert visitor.open("/admin/").status_code == 200


def test_logs_are_json_lines_without_secrets(site, mailbox):
    visitor = Visitor(site)
    visitor.submit("/accounts/signup/", username="newcomer", email="newcomer@example.org", password1=PASSWORD)
    confirmation, confirmation_key = mailed_link(mailbox, "/accounts/confirm-email/")
    assert visitor.submit(confirmation).status_code == 302
    visitor = Visitor(site)
    visitor.submit("/accounts/password/reset/", email="newcomer@example.org")
    reset, reset_key = mailed_link(mailbox, "/accounts/password/reset/key/")
    assert visitor.open(reset).status_code == 302
    # Django itself logs the path of a request that fails the CSRF check.
    visitor.open("/invitations/an-invitation-token/?code=a-sign-in-code")
    requests.post(f"{site.url}/invitations/an-invitation-token/", headers={"X-Forwarded-Proto": "https"})

    wait_for(lambda: site["mail-worker"].output().count('"job": "Mail"') == 2, "both mails to be logged")
    logs = "".join(site[name].output() for name in OURS)
    lines = [json.loads(line) for line in logs.splitlines()]
    secrets = [PASSWORD, confirmation_key, reset_key, "an-invitation-token", "a-sign-in-code"]
    secrets += [site.variables["POSTGRES_PASSWORD"], site.variables["REDIS_PASSWORD"]]
    assert [secret for secret in secrets if secret in logs] == []
    posts = [(line["path"], line["status"]) for line in lines if line.get("method") == "POST"]
    assert posts[-4:] == [
        ("/accounts/signup/", 302),
        ("/accounts/confirm-email/[hidden]/", 302),
        ("/accounts/password/reset/", 302),
        ("/invitations/[hidden]/", 403),
    ]
    assert [line["logger"] for line in lines].count("django.security.csrf") == 1


def test_a_lone_worker_does_everything_and_the_sweep(site):
    for name in OURS[1:]:
        site[name].stop()
    # Killed, Redis takes the wake-ups with it.
    challenge = site.call("tests.stack.inside:challenge_seed", 1, "open")
    site["redis"].kill()
    site["redis"].start()
    lone = site.add("lone", like="worker")
    lone.command = ["heldout", "worker"]
    assert site.call("tests.stack.inside:jobs", "queued"), challenge

    lone.launch()
    wait_for(lambda: not site.call("tests.stack.inside:jobs", "queued", "running"), "the jobs to finish")
    lone.wait_until_gone(lone.send(signal.SIGINT))

    assert {model for model, _ in site.call("tests.stack.inside:jobs", "done")} >= {"Refresh", "Report"}
    assert "Traceback" not in lone.output()
    assert [site[name].process.returncode for name in OURS[1:]] == [0] * 4
