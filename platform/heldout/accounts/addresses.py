"""Whose an email address is."""

from allauth.account.models import EmailAddress
from django.conf import settings
from django.db import transaction
from django.db.models import Q, QuerySet

from heldout.accounts.models import User
from heldout.common.errors import Conflict
from heldout.common.records import save_valid


def confirmed_holders(address: str) -> QuerySet[User]:
    return User.objects.filter(_confirmed(address), is_active=True).order_by("pk")


def holders(address: str) -> QuerySet[User]:
    """Who has confirmed it. A site without mail can confirm nothing, and takes each person's word."""
    if settings.SENDS_MAIL:
        return confirmed_holders(address)
    return User.objects.filter(_confirmed(address) | Q(email__iexact=address), is_active=True).order_by("pk")


@transaction.atomic
def address_correct(*, user: User, address: str) -> None:
    """For someone who mistyped it at sign-up. The link that went to the wrong address stops working."""
    addresses = EmailAddress.objects.filter(user=user)
    if addresses.filter(verified=True).exists():
        raise Conflict("Your address is confirmed. Sign in, and change it under Account.")
    addresses.delete()
    user.email = address
    save_valid(user)
    EmailAddress.objects.create(user=user, email=user.email, primary=True)


def _confirmed(address: str) -> Q:
    return Q(pk__in=EmailAddress.objects.filter(email=address.lower(), verified=True).values("user"))
