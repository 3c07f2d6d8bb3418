import html
import re

from django.test import Client
from django.utils.html import strip_tags


def client_of(user):
    client = Client()
    client.force_login(user)
    return client


def words(response):
    """The page's text as a reader sees it, on one line."""
    return re.sub(r"\s+", " ", html.unescape(strip_tags(response.text)))
