"""Forms that arrive after the sign-in, or the CSRF token, has expired."""

import html
import re

import pytest
from django.core.files.uploadedfile import SimpleUploadedFile
from django.test import Client
from django.urls import reverse

from harness import factories as f
from heldout.challenges.access import team_of
from heldout.web.expiry import KEPT_CHARACTERS
from tests.site.web.helpers import words

pytestmark = pytest.mark.django_db

TEXT = 'A forest.\r\n<b>"Deep"</b> & wide.'
OWN = {"Origin": "http://testserver"}


@pytest.fixture
def client():
    return Client(enforce_csrf_checks=True, headers=OWN)


@pytest.fixture
def task():
    return f.make_task()


def write_up_url(task):
    return reverse("web:write_up", args=[task.challenge.slug, task.slug])


def send(client, page, **fields):
    """The main form of the page, as a browser sends it."""
    form = page.text[page.text.index("<main") :]
    action = re.search(r'<form[^>]* action="([^"]*)"', form)[1]
    hidden = re.findall(r'type="hidden" name="(\w+)" value="([^"]*)"', form)
    return client.post(html.unescape(action), {k: html.unescape(v) for k, v in hidden} | fields, follow=True)


def sign_in(client, page, user):
    return send(client, page, login=user.username, password=f.PASSWORD)


@pytest.mark.parametrize("stale_token", [False, True])
def test_typed_text_outlives_the_sign_in(client, task, stale_token):
    member = f.make_member(task.challenge)
    client.get(reverse("account_login"))
    token = "x" * 32 if stale_token else client.cookies["csrftoken"].value

    entrance = client.post(write_up_url(task), {"text": TEXT, "csrfmiddlewaretoken": token}, follow=True)
    assert "what you typed is kept" in words(entrance)
    offer = sign_in(client, entrance, member)
    assert '<b>"Deep"</b> & wide.' in words(offer)
    assert not task.write_ups.exists()
    send(client, offer)

    assert task.write_ups.get().text.splitlines() == TEXT.splitlines()
    assert "No form waits here" in words(client.get(offer.request["PATH_INFO"], follow=True))


def test_a_button_works_after_the_sign_in_and_gives_no_405(client, task):
    member = f.make_member(task.challenge)
    f.add_teammate(member, task.challenge)

    entrance = client.post(reverse("web:team_leave", args=[task.challenge.slug]), follow=True)
    offer = sign_in(client, entrance, member)

    assert offer.status_code == send(client, offer).status_code == 200
    assert team_of(member, task.challenge) is None


def test_a_stale_token_offers_the_form_again_and_asks_for_its_file(client, task):
    client.force_login(f.make_member(task.challenge))
    url = reverse("web:upload", args=[task.challenge.slug, task.slug])

    offer = client.post(url, {"note": "Run 7", "file": SimpleUploadedFile("model.tsv", b"1")})
    assert "Choose model.tsv again" in words(offer)
    send(client, offer, file=f.as_file(f.prediction(task)))

    assert task.submissions.get().note == "Run 7"


@pytest.mark.parametrize("origin", [{"Origin": "https://elsewhere.example"}, {}])
def test_another_sites_form_is_not_offered(task, origin):
    client = Client(enforce_csrf_checks=True, headers=origin)
    client.force_login(f.make_member(task.challenge))

    refused = client.post(write_up_url(task), {"text": "Planted"})

    assert refused.status_code == 403
    assert "Planted" not in refused.text


def test_a_password_is_never_kept_or_shown(client):
    refused = client.post(reverse("account_login"), {"login": "fay", "password": f.PASSWORD})

    assert refused.status_code == 403
    assert f.PASSWORD not in refused.text + repr(dict(client.session))


def test_a_long_text_comes_back_in_the_reply_and_is_not_stored(client, task):
    text = "word" * KEPT_CHARACTERS

    assert text in client.post(write_up_url(task), {"text": text}).text
    assert not dict(client.session)


def test_htmx_gets_a_notice_that_names_the_cause(client, task):
    url, htmx = reverse("web:upload", args=[task.challenge.slug, task.slug]), {"HX-Request": "true"}

    assert "Your sign-in has expired" in words(client.post(url, headers=htmx))
    assert client.get(reverse("web:submission", args=[1]), headers=htmx).status_code == 286
    client.force_login(f.make_member(task.challenge))
    assert "older than your sign-in" in words(client.post(url, headers=htmx))
