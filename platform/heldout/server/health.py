"""Whether the site works, for machines and for people who meet an outage."""

import sys

from cachetools.func import ttl_cache
from django.db import Error, InterfaceError, OperationalError
from django.http import HttpRequest, HttpResponse, JsonResponse
from django.template.loader import render_to_string

from heldout.common.errors import Unavailable
from heldout.common.storage import store_works
from heldout.jobs import broker
from heldout.jobs.sweeper import jobs_overdue

RETRY_SECONDS = 10
NO_DATABASE = "The site cannot reach its database. Try again in a minute: a repeated upload costs no quota."
OUR_ERROR = "Something went wrong on our side. If it goes on, tell the site's operator."

# Anyone may ask, so the store is written to at most once in two seconds.
files_work = ttl_cache(ttl=2)(store_works)


def alive(request: HttpRequest) -> HttpResponse:
    return HttpResponse("ok", content_type="text/plain")


def ready(request: HttpRequest) -> HttpResponse:
    """200 if uploads can be accepted. That needs no broker and no worker, but the reply tells of both."""
    try:
        database, workers = True, not jobs_overdue()
    except Error:
        database = workers = False
    files = files_work()
    checks = {"database": database, "files": files, "broker": broker.backlog("scoring") is not None}
    return JsonResponse(checks | {"workers": workers}, status=200 if database and files else 503)


def server_error(request: HttpRequest) -> HttpResponse:
    """Django's last resort. It must not need the database."""
    match error := sys.exception():
        case Unavailable():
            status, detail = 503, str(error)
        case OperationalError() | InterfaceError():
            status, detail = 503, NO_DATABASE
        case _:
            status, detail = 500, OUR_ERROR
    headers = {"Retry-After": str(RETRY_SECONDS)} if status == 503 else {}
    if request.path.startswith("/api/"):
        return JsonResponse({"detail": detail, "faults": []}, status=status, headers=headers)
    return HttpResponse(render_to_string("500.html"), status=status, headers=headers)
