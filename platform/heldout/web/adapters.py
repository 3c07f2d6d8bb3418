"""Where django-allauth meets this site: its mail goes through the outbox, and ORCID fills the profile."""

from typing import Any
from urllib.parse import urlsplit

from allauth.account.adapter import DefaultAccountAdapter
from allauth.socialaccount.adapter import DefaultSocialAccountAdapter
from allauth.socialaccount.models import SocialLogin
from django.conf import settings
from django.http import HttpRequest

from heldout.accounts.models import Mail, User


class AccountAdapter(DefaultAccountAdapter):
    def send_mail(self, template_prefix: str, email: str, context: dict[str, Any]) -> None:
        """A mail server that is down must not break a sign-up."""
        if settings.SENDS_MAIL:
            site = {"name": "Heldout", "domain": settings.SITE_URL}
            links = {name: _on_this_site(link) for name, link in context.items() if name.endswith("_url")}
            message = self.render_mail(
                template_prefix, email, {"email": email, "current_site": site} | context | links
            )
            Mail.objects.create(recipient=email, subject=message.subject, body=message.body).wake()


class OrcidAdapter(DefaultSocialAccountAdapter):
    def populate_user(self, request: HttpRequest, sociallogin: SocialLogin, data: dict[str, Any]) -> User:
        user = super().populate_user(request, sociallogin, data)
        user.full_name = " ".join(filter(None, [data.get("first_name"), data.get("last_name")]))[:200]
        user.orcid = sociallogin.account.uid
        return user


def _on_this_site(link: str) -> str:
    """django-allauth builds links from the Host header, which whoever asks for the mail can choose."""
    return settings.SITE_URL + urlsplit(link)._replace(scheme="", netloc="").geturl()
