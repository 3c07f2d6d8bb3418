import gc
from collections.abc import Callable, Iterable

from heldout.jobs.child import follow_parent


def application() -> Callable[..., Iterable[bytes]]:
    """Called once in each of the server's processes."""
    follow_parent()
    from django.conf import settings
    from django.core.wsgi import get_wsgi_application
    from django.urls import get_resolver

    from heldout.server.gateway import Gateway

    handler = get_wsgi_application()
    if not settings.REDIS_URL:
        from heldout.jobs.embedded import workers_start

        workers_start()
    # Import the views now, not in the first request.
    get_resolver().check()
    # What is loaded by now stays. A full collection that walked it would stall every request.
    gc.freeze()
    return Gateway(handler)
