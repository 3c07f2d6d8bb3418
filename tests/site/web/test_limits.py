import pytest
import time_machine
from django.test import Client
from django.urls import reverse
from django.utils import timezone

from harness import factories as f
from heldout.web import limits
from tests.site.web.helpers import words

pytestmark = pytest.mark.django_db


@pytest.fixture(autouse=True)
def _one_minute():
    with time_machine.travel(timezone.now(), tick=False):
        yield


@pytest.mark.parametrize(
    ("first", "same", "other"),
    [("192.0.2.1", "::ffff:192.0.2.1", "192.0.2.2"), ("2001:db8::1", "2001:db8::2", "2001:db8:1::1")],
)
def test_one_address_signs_up_only_so_often(monkeypatch, first, same, other):
    monkeypatch.setitem(limits.PER_MINUTE, "account_signup", 2)
    addresses = (first, first, same, other)

    statuses = [
        Client(REMOTE_ADDR=address).post(reverse("account_signup")).status_code for address in addresses
    ]

    assert statuses == [200, 200, 429, 200]


def test_one_address_cannot_try_a_password_on_many_accounts():
    user = f.make_user()
    for number in range(limits.WRONG_PASSWORDS_PER_MINUTE):
        Client().post(reverse("account_login"), {"login": f"name{number}", "password": "a guess"})
    right = {"login": user.username, "password": f.PASSWORD}

    assert "Too many failed" in words(Client().post(reverse("account_login"), right))
    assert Client(REMOTE_ADDR="192.0.2.2").post(reverse("account_login"), right).status_code == 302
