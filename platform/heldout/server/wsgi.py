from django.conf import settings
from django.core.handlers.wsgi import WSGIHandler
from django.core.wsgi import get_wsgi_application
from django.urls import get_resolver

from heldout.server.child import exit_with_parent


def application() -> WSGIHandler:
    """Called once in each of the server's worker processes."""
    exit_with_parent()
    handler = get_wsgi_application()
    # Import the views now, not in the first request.
    get_resolver().check()
    if not settings.REDIS_URL:
        from heldout.server.embedded import workers_start

        workers_start()
    return handler
