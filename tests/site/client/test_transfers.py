"""Uploads and downloads over links that are slow, cut or guarded by a proxy."""

import hashlib
import os
import socket
import threading
import time
from contextlib import ExitStack, suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from io import BytesIO

import pytest

from heldout.client import Refused, SiteError
from heldout.client import site as client_site
from heldout.client.downloads import RemoteFile, files_save
from heldout.client.site import Site
from heldout_scoring.errors import InvalidInput

CONTENT = os.urandom(2**20)
DATA = RemoteFile("data", "data.bin", sha256=hashlib.sha256(CONTENT).hexdigest())


class Handler(BaseHTTPRequestHandler):
    def answer(self, status, body, length=None):
        self.send_response(status)
        self.send_header("Content-Length", str(length or len(body)))
        self.end_headers()
        with suppress(OSError):
            self.wfile.write(body)

    def log_message(self, *_):
        pass


@pytest.fixture
def serve():
    """Gives a site whose every request is answered by the given function."""
    with ExitStack() as stack:

        def start(handle):
            handler = type("Handler", (Handler,), {"do_GET": handle, "do_POST": handle})
            server = stack.enter_context(ThreadingHTTPServer(("127.0.0.1", 0), handler))
            server.socket.setsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF, 2**16)
            threading.Thread(target=server.serve_forever, args=[0.01]).start()
            stack.callback(server.shutdown)
            return Site(f"http://127.0.0.1:{server.server_port}", "token")

        yield start


def upload(site, megabytes):
    return site.upload("submissions", "prediction.tsv", BytesIO(bytes(megabytes * 2**20)))


def test_an_upload_may_take_longer_than_the_timeout_while_it_moves(serve, monkeypatch):
    monkeypatch.setattr(client_site, "TIMEOUTS", (1, 30))

    def read_slowly(request):
        left = int(request.headers["Content-Length"])
        while left and (block := request.rfile.read(min(left, 2**20))):
            left -= len(block)
            time.sleep(0.05)
        request.answer(201, b'{"left": %d}' % left)

    assert upload(serve(read_slowly), 32) == ({"left": 0}, True)


@pytest.mark.parametrize("megabytes", [0, 32])
@pytest.mark.parametrize("page", [b"<html>413 Request Entity Too Large</html>", b'{"message": "no"}', b"[]"])
def test_a_proxys_413_names_the_size(serve, megabytes, page):
    site = serve(lambda request: request.answer(413, page))
    with pytest.raises(Refused, match=r"too large.*gzip") as refusal:
        upload(site, megabytes)
    assert refusal.value.status == 413


def test_an_upload_that_is_cut_does_not_blame_the_address(serve):
    with pytest.raises(SiteError, match=r"broke off after .* of 33.6MB"):
        upload(serve(lambda request: request.rfile.read(1000)), 32)


def cutting(starts, *, reach=lambda start: len(CONTENT), content=CONTENT):
    """Serves ranges, each as far as `reach` says, and records where they start."""

    def handle(request):
        start = int(request.headers.get("Range", "bytes=0-")[6:-1])
        starts.append(start)
        request.answer(206 if start else 200, content[start : reach(start)], len(content) - start)

    return handle


def save(site, folder, file=DATA):
    news = []
    files_save(site, [file], folder, False, news.append)
    return news


def test_a_download_continues_by_itself_while_it_gets_further(serve, tmp_path):
    starts = []
    save(serve(cutting(starts, reach=lambda start: start + 400_000)), tmp_path)
    assert [path.read_bytes() for path in tmp_path.iterdir()] == [CONTENT]
    assert len(starts) == 3


def test_a_later_download_continues_an_interrupted_one_and_then_has_nothing_to_do(serve, tmp_path):
    with pytest.raises(SiteError, match="again to continue"):
        save(serve(cutting([], reach=lambda start: 600_000)), tmp_path)
    assert not (tmp_path / DATA.name).exists()

    starts = []
    site = serve(cutting(starts))
    save(site, tmp_path)
    assert "here already" in save(site, tmp_path)[0]

    assert [path.read_bytes() for path in tmp_path.iterdir()] == [CONTENT]
    assert len(starts) == 1
    assert starts[0] > 500_000


def test_a_server_that_ignores_ranges_sends_the_whole_file_again(serve, tmp_path):
    with pytest.raises(SiteError):
        save(serve(cutting([], reach=lambda start: 600_000)), tmp_path)
    save(serve(lambda request: request.answer(200, CONTENT)), tmp_path)
    assert (tmp_path / DATA.name).read_bytes() == CONTENT


def test_a_damaged_download_leaves_no_file(serve, tmp_path):
    with pytest.raises(SiteError, match="checksum"):
        save(serve(cutting([], content=CONTENT[::-1])), tmp_path)
    assert not list(tmp_path.iterdir())


def test_a_link_is_shown_and_never_fetched_and_its_file_is_verified(serve, tmp_path):
    starts = []
    site = serve(cutting(starts))
    linked = RemoteFile("data", DATA.name, sha256=DATA.sha256, link=f"{site.url}/elsewhere")

    assert linked.link in save(site, tmp_path, linked)[0]
    (tmp_path / DATA.name).write_bytes(CONTENT[:-1])
    with pytest.raises(InvalidInput, match="checksum"):
        save(site, tmp_path, linked)
    (tmp_path / DATA.name).write_bytes(CONTENT)
    assert "matches its checksum" in save(site, tmp_path, linked)[0]
    assert not starts
