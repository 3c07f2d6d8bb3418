"""Between the web server and Django. Many threads receive requests, and a few answer those that are complete.

So a slow upload holds up nobody, a body needs no Content-Length, and the database sees few connections.
"""

import logging
import time
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from datetime import datetime
from tempfile import SpooledTemporaryFile
from typing import IO, Any

from django.conf import settings
from django.core.handlers.wsgi import WSGIHandler
from django.http import HttpResponseBase
from django.utils import timezone

from heldout.common.arrival import ARRIVED
from heldout.server.body_limit import body_bytes_allowed

logger = logging.getLogger(__name__)

ANSWERING_THREADS = 8
BLOCK_BYTES = 2**16
DISCARD_SECONDS = 60
PLAIN_TEXT = [("Content-Type", "text/plain")]
PROBES = ("/healthz", "/readyz")

Environ = dict[str, Any]


class Gateway:
    def __init__(self, handler: WSGIHandler) -> None:
        self._handler = handler
        self._threads = ThreadPoolExecutor(ANSWERING_THREADS, "request")

    def __call__(self, environ: Environ, start_response: Callable[..., Any]) -> Iterable[bytes]:
        sent, limit = environ["wsgi.input"], body_bytes_allowed()
        announced = int(environ.get("CONTENT_LENGTH") or 0)
        with SpooledTemporaryFile(settings.FILE_UPLOAD_MAX_MEMORY_SIZE) as body:
            try:
                length = announced if announced > limit else _copy(sent, body, limit)
            except OSError as error:
                logger.error("A request could not be received: %r", error)
                start_response("503 Service Unavailable", PLAIN_TEXT)
                return _then_discard([b"The site could not take this in. Nothing was stored."], sent)
            if length < announced:
                start_response("400 Bad Request", PLAIN_TEXT)
                return [b"The request broke off. Nothing was stored."]
            environ |= {"wsgi.input": body, "CONTENT_LENGTH": str(length)}
            arrived, started = timezone.now(), time.monotonic()
            response = self._threads.submit(self._answer, environ, start_response, arrived).result()
        _log(environ, response, started)
        if length > limit:
            return _then_discard(response, sent)
        # In one piece, the server sends it with a single write.
        return response if response.streaming else list(response)

    def _answer(self, environ: Environ, start_response: Callable[..., Any], arrived: datetime) -> Any:
        ARRIVED.set(arrived)
        response = self._handler(environ, start_response)
        if not response.streaming:
            response.close()
        return response


def _copy(source: IO[bytes], target: IO[bytes], limit: int) -> int:
    """Stops once it is past the limit."""
    while target.tell() <= limit and (block := source.read(BLOCK_BYTES)):
        target.write(block)
    length = target.tell()
    target.seek(0)
    return length


def _then_discard(response: Iterable[bytes], sent: IO[bytes]) -> Iterator[bytes]:
    """Most clients read a refusal only once they have sent everything. Hanging up would hide it."""
    yield from response
    stop = time.monotonic() + DISCARD_SECONDS
    while time.monotonic() < stop and sent.read(BLOCK_BYTES):
        pass


def _log(environ: Environ, response: HttpResponseBase, started: float) -> None:
    method, path, status = environ["REQUEST_METHOD"], environ["PATH_INFO"], response.status_code
    if logger.isEnabledFor(logging.INFO) and (path not in PROBES or status != 200):
        ms = round(1000 * (time.monotonic() - started))
        fields = {"method": method, "path": path, "status": status, "ms": ms}
        logger.info("%s %r %s", method, path, status, extra={"fields": fields})
