"""The web server has no limit on a request's size, so the application has."""

from collections.abc import Callable

from django.conf import settings
from django.http import HttpRequest, HttpResponse, JsonResponse
from django.template.defaultfilters import filesizeformat

# Room for a form's other fields, so that a file of just the limit still passes.
FORM_BYTES = 2**20


def body_bytes_allowed() -> int:
    return settings.MAX_UPLOAD_BYTES + FORM_BYTES


def body_limit(get_response: Callable[[HttpRequest], HttpResponse]) -> Callable[[HttpRequest], HttpResponse]:
    """The gateway gives every request a Content-Length, so the header is all there is to check."""

    def middleware(request: HttpRequest) -> HttpResponse:
        length = request.META.get("CONTENT_LENGTH", "")
        if length.isdigit() and int(length) > body_bytes_allowed():
            detail = f"An upload may hold {filesizeformat(settings.MAX_UPLOAD_BYTES)}. Nothing was stored."
            if request.path.startswith("/api/"):
                reply: HttpResponse = JsonResponse({"detail": detail, "faults": []}, status=413)
            else:
                reply = HttpResponse(detail, status=413, content_type="text/plain; charset=utf-8")
            # So that the client has the whole reply while the gateway still discards what it sends.
            reply["Content-Length"] = len(reply.content)
            return reply
        return get_response(request)

    return middleware
