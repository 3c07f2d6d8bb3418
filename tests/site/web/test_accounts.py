import re
import time
from datetime import timedelta

import pytest
import time_machine
from allauth.mfa.totp.internal.auth import format_hotp_value, hotp_value
from allauth.socialaccount.models import SocialApp
from allauth.socialaccount.providers.orcid.provider import OrcidProvider
from django.test import Client
from django.utils import timezone

from harness import factories as f
from heldout.accounts.models import Mail, User
from tests.site.web.helpers import client_of, words

pytestmark = pytest.mark.django_db

SIGN_UP = {"username": "newcomer", "email": "newcomer@example.org", "password1": f.PASSWORD}
SIGN_IN = {"login": "newcomer", "password": f.PASSWORD}
# ORCID's own example record.
ORCID = "0000-0002-1825-0097"


@pytest.fixture
def mailed_link(settings, mailoutbox):
    """Gives the site a mail server. Call it for the link in the latest mail."""
    settings.SENDS_MAIL, settings.ACCOUNT_EMAIL_VERIFICATION = True, "mandatory"

    def latest():
        f.work()
        return re.search(r"/accounts/\S+", mailoutbox[-1].body)[0]

    return latest


def signed_in(client):
    return client.get("/account/").status_code == 200


def test_an_expired_link_is_replaced_without_help(client, mailed_link):
    assert "Check your mail" in words(client.post("/accounts/signup/", SIGN_UP, follow=True))
    expired = mailed_link()
    assert not signed_in(client)

    with time_machine.travel(timezone.now() + timedelta(days=4)):
        assert "Sign in to get a new link" in words(client.get(expired))
        client.post(expired)
        client.post("/accounts/login/", SIGN_IN)
        assert not signed_in(client)
        fresh = mailed_link()
        assert "newcomer@example.org belongs to newcomer" in words(client.get(fresh))
        client.post(fresh)
        client.post("/accounts/login/", SIGN_IN)
        assert signed_in(client)


@pytest.mark.parametrize("same_browser", [True, False])
def test_the_link_signs_in_only_the_browser_that_signed_up(client, mailed_link, same_browser):
    client.post("/accounts/signup/", SIGN_UP | {"next": "/account/tokens/"})
    reader = client if same_browser else Client()
    confirmed = reader.post(mailed_link())
    assert signed_in(reader) == same_browser
    assert (confirmed.url == "/account/tokens/") == same_browser


def test_a_sign_up_does_not_wait_for_the_mail_server(client, mailed_link, mailoutbox):
    client.post("/accounts/signup/", SIGN_UP)
    assert not mailoutbox
    assert Mail.objects.get().recipient == SIGN_UP["email"]


def test_a_password_is_reset_by_mail(client, mailed_link):
    user = f.make_user()
    client.post("/accounts/password/reset/", {"email": user.email})

    form_url = client.get(mailed_link()).url
    client.post(form_url, {"password1": "another long password", "password2": "another long password"})

    user.refresh_from_db()
    assert user.check_password("another long password")


def test_with_no_mail_server_sign_up_works_and_no_mail_is_promised(client):
    assert "has no mail server" in words(client.get("/accounts/password/reset/"))
    client.post("/accounts/signup/", SIGN_UP)
    assert signed_in(client)
    resend = client.post("/accounts/email/", {"email": SIGN_UP["email"], "action_send": ""}, follow=True)
    assert "has no mail server" in words(resend)


def test_a_second_factor_is_set_up_and_then_asked_for(client):
    f.make_user("newcomer")
    client.post("/accounts/login/", SIGN_IN)
    client.post("/accounts/reauthenticate/", {"password": f.PASSWORD})
    secret = re.search(
        r'id="authenticator_secret" value="(\w+)"', client.get("/accounts/2fa/totp/activate/").text
    )[1]

    def code():
        return {"code": format_hotp_value(hotp_value(secret, int(time.time()) // 30))}

    with time_machine.travel(timezone.now(), tick=False) as clock:
        assert "Recovery" in words(client.post("/accounts/2fa/totp/activate/", code(), follow=True))
        clock.shift(60)
        other = Client()
        challenge_url = other.post("/accounts/login/", SIGN_IN).url
        assert not signed_in(other)
        other.post(challenge_url, code())
        assert signed_in(other)


def test_an_orcid_record_fills_the_profile(rf):
    name = {"given-names": {"value": "Test"}, "family-name": {"value": "Record"}}
    record = {"orcid-identifier": {"path": ORCID}, "person": {"name": name}}
    request = rf.get("/")

    user = (
        OrcidProvider(request, app=SocialApp(provider="orcid"))
        .sociallogin_from_response(request, record)
        .user
    )

    assert (user.full_name, user.orcid) == ("Test Record", ORCID)


def test_the_profile_takes_an_orcid_as_people_paste_it():
    client = client_of(f.make_user())
    assert "Write it as" in words(client.post("/account/", {"orcid": "1825"}))
    client.post("/account/", {"orcid": f" https://orcid.org/{ORCID} ", "may_organize": "on"})
    assert list(User.objects.values_list("orcid", "may_organize")) == [(ORCID, False)]


def test_a_mistyped_address_is_corrected_with_the_password(client, mailed_link, mailoutbox):
    sent = client.post("/accounts/signup/", SIGN_UP | {"email": "newcomer@exmaple.org"}, follow=True)
    misdirected = mailed_link()
    assert "We sent a link to newcomer@exmaple.org" in words(sent)
    url = re.search(r'href="([^"]+)">Correct it', sent.text)[1]
    right = {"username": "newcomer", "password": f.PASSWORD, "email": "Newcomer@example.org"}

    assert "password is wrong" in words(client.post(url, right | {"password": "a guess"}))
    assert "link to newcomer@example.org" in words(client.post(url, right, follow=True))
    assert not signed_in(client)
    assert "no longer works" in words(Client().get(misdirected))
    client.post(mailed_link())

    assert mailoutbox[-1].to == ["newcomer@example.org"]
    assert signed_in(client)
    assert "Your address is confirmed" in words(Client().post(url, right | {"email": "thief@example.org"}))


@pytest.mark.parametrize(
    ("page", "form"),
    [
        ("password/reset", {"email": "known@example.org"}),
        ("password/reset", {"email": "unknown@example.org"}),
        ("signup", SIGN_UP),
        ("signup", SIGN_UP | {"email": "known@example.org"}),
    ],
)
def test_mailed_links_follow_the_sites_address(client, mailed_link, mailoutbox, settings, page, form):
    settings.SITE_URL = "https://challenges.example.org"
    f.make_user("known")

    client.post(f"/accounts/{page}/", form, headers={"Host": "localhost:9999"})
    mailed_link()

    assert set(re.findall(r"https?://[\w.:]+\w", mailoutbox[0].body)) == {settings.SITE_URL}
