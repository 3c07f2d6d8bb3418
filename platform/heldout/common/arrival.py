"""When an upload counts as received. A busy server must not make it late."""

from contextvars import ContextVar
from datetime import datetime

from django.utils import timezone

# Set by the web server, once the request's last byte is here.
ARRIVED: ContextVar[datetime | None] = ContextVar("arrived", default=None)


def time_of_receipt() -> datetime:
    return ARRIVED.get() or timezone.now()
