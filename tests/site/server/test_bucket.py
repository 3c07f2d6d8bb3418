"""Downloads from a stand-in for S3 that cuts its replies short. tests/stack uses a real store."""

import random
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest

from heldout.common.errors import Unavailable
from heldout.server.bucket import Bucket

CONTENT = random.Random(0).randbytes(3 * 2**20)


class Store(BaseHTTPRequestHandler):
    def do_GET(self):
        start = int(self.headers.get("Range", "bytes=0-")[6:-1])
        found = self.path.endswith("/here")
        self.send_response(200 if found else 404)
        self.send_header("Content-Length", len(CONTENT) - start if found else 0)
        self.end_headers()
        self.server.starts.append(start)
        if found:
            self.wfile.write(CONTENT[start : self.server.cuts.pop() if self.server.cuts else None])

    def log_message(self, *_):
        pass


@pytest.fixture
def store():
    with ThreadingHTTPServer(("127.0.0.1", 0), Store) as server:
        server.cuts, server.starts = [], []
        server.handle_error = lambda *_: None
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        keys = {"access_key": "key", "secret_key": "secret", "region_name": "us-east-1"}
        server.bucket = Bucket(bucket_name="b", endpoint_url=f"http://127.0.0.1:{server.server_port}", **keys)
        yield server
        server.shutdown()


def test_a_download_that_is_cut_once_goes_on(store):
    store.cuts = [2**20]

    with store.bucket.open("here") as file:
        assert b"".join(file.chunks()) == CONTENT
    assert store.starts == [0, 2**20]


def test_a_download_that_is_cut_every_time_is_an_outage(store):
    store.cuts = [2**20] * 10

    with store.bucket.open("here") as file, pytest.raises(Unavailable):
        file.read()


def test_a_missing_object_is_no_outage(store):
    with pytest.raises(FileNotFoundError):
        store.bucket.open("gone")


def test_a_part_is_fetched_without_what_comes_before_it(store):
    with store.bucket.open("here") as file:
        assert file.size == len(CONTENT)
        file.seek(len(CONTENT) - 10)
        assert file.read() == CONTENT[-10:]
    assert store.starts == [0, len(CONTENT) - 10]
