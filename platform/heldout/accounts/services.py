from collections.abc import Callable, Iterable

from django.conf import settings
from django.core.mail import send_mail

from heldout.accounts.models import ApiToken, Mail, User
from heldout_scoring.errors import InvalidInput


def user_find(name: str) -> User:
    """By username only: a look-up by address would tell who has an account."""
    user = User.objects.filter(username__iexact=name.strip(), is_active=True).first()
    if user is None:
        raise InvalidInput(f"Nobody has the username {name}. Ask them to sign up first.")
    return user


def token_create(*, user: User, name: str) -> tuple[ApiToken, str]:
    """The token's record and its secret. Only a hash of the secret is stored."""
    if not 0 < len(name.strip()) <= 100:
        raise InvalidInput("Give the token a name of up to 100 characters.")
    return ApiToken.objects.create(user=user, expiry=None, name=name.strip())


def mail_queue(*, to: Iterable[User], subject: str, body: str, path: str = "") -> None:
    if not settings.SENDS_MAIL:
        return
    subject = settings.ACCOUNT_EMAIL_SUBJECT_PREFIX + " ".join(subject.split())
    body = f"{body}\n\n{settings.SITE_URL}{path}\n"
    addresses = sorted({user.email for user in to if user.email and user.is_active})
    for mail in Mail.objects.bulk_create(Mail(recipient=to, subject=subject, body=body) for to in addresses):
        mail.wake()


def mail_send(mail: Mail) -> Callable[[], None]:
    """Sends it, and returns the step that forgets its text, which may hold a link that opens an account."""
    send_mail(mail.subject, mail.body, None, [mail.recipient])
    mail.body = ""
    return lambda: mail.save(update_fields=["body"])
