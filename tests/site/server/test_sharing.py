"""The gateway's threads, with a stand-in for Django that holds each request until it is let go."""

import asyncio
import threading
from concurrent.futures import ThreadPoolExecutor

from django.http import HttpResponse
from django.utils import timezone

from heldout.common.arrival import time_of_receipt
from heldout.server import gateway


class Scene:
    def __init__(self):
        self.inside, self.receipts, self.let_go = [], [], threading.Event()
        self._gateway = gateway.Gateway(self._handle)

    def _handle(self, environ, start_response):
        self.inside.append(environ["PATH_INFO"])
        self.receipts.append(time_of_receipt())
        if environ["PATH_INFO"] == "/held":
            self.let_go.wait(60)
        start_response("200 OK", [])
        return HttpResponse()

    def request(self, path, account=None, size=10, token=0):
        headers = [(b"content-length", b"%d" % size)]
        if account:
            headers += [
                (b"content-type", b"multipart/form-data"),
                (b"authorization", b"%d %d" % (account, token)),
            ]
        scope = {"method": "POST", "path": path, "query_string": b"", "headers": headers}
        scope |= dict.fromkeys(["server", "client"], ("127.0.0.1", 80))

        async def receive():
            return {"type": "http.request", "body": bytes(size)}

        async def send(_):
            pass

        return asyncio.ensure_future(self._gateway(scope, receive, send))


def held_while_others_are_served(monkeypatch, requests):
    """How many of these got a thread while another team's file and a page were answered."""
    monkeypatch.setattr(
        gateway, "account_of", lambda request: int(request.headers["Authorization"].split()[0])
    )
    monkeypatch.setattr(HttpResponse, "close", lambda _: None)

    async def play():
        scene = Scene()
        held = [scene.request("/held", *request) for request in requests]
        await asyncio.sleep(0.2)
        await asyncio.wait_for(asyncio.gather(scene.request("/file", 99), scene.request("/page")), 30)
        count, released = scene.inside.count("/held"), timezone.now()
        scene.let_go.set()
        await asyncio.gather(*held)
        assert scene.inside.count("/held") == len(requests)
        assert max(scene.receipts) < released
        return count

    # In a thread, since Django refuses to work in one that runs an event loop.
    with ThreadPoolExecutor() as thread:
        return thread.submit(asyncio.run, play()).result()


def test_an_account_holds_a_small_share_of_the_readers_however_many_tokens_it_has(monkeypatch):
    requests = [(1, 10, token) for token in range(20)]

    assert held_while_others_are_served(monkeypatch, requests) <= gateway.READERS_PER_ACCOUNT


def test_large_files_of_many_accounts_leave_readers_for_small_ones(monkeypatch):
    requests = [(account, gateway.SMALL_BYTES + 1) for account in range(1, 13)]

    assert held_while_others_are_served(monkeypatch, requests) <= gateway.READERS_FOR_LARGE
