"""Whose an email address is."""

from allauth.account.models import EmailAddress
from django.conf import settings
from django.db import transaction
from django.db.models import OuterRef, QuerySet, Subquery

from heldout.accounts.models import User
from heldout.common.errors import Conflict
from heldout.common.records import save_valid


def confirmed_holders(address: str) -> QuerySet[User]:
    confirmed = EmailAddress.objects.filter(email=address.lower(), verified=True)
    return User.objects.filter(pk__in=confirmed.values("user"), is_active=True).order_by("pk")


def holders(address: str) -> QuerySet[User]:
    """Who has confirmed it. A site without mail can confirm nothing, and believes whoever gave it first.

    Anyone can later type the same address into their own account.
    """
    confirmed = confirmed_holders(address)
    if settings.SENDS_MAIL or confirmed.exists():
        return confirmed
    # An account that the operator or an import made has no such row.
    given = EmailAddress.objects.filter(user=OuterRef("pk"), email=address.lower()).values("pk")
    claimants = User.objects.filter(email__iexact=address, is_active=True)
    first = claimants.order_by(Subquery(given).asc(nulls_first=True), "pk").values("pk")[:1]
    return User.objects.filter(pk__in=first)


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
