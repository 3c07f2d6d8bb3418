import threading

import pytest
from django.db import connection

from harness.factories import work


@pytest.fixture
def site(live_server):
    """The address of a site that has a worker."""
    stop = threading.Event()

    def keep_working():
        while not stop.wait(0.05):
            work()
        connection.close()

    worker = threading.Thread(target=keep_working)
    worker.start()
    yield live_server.url
    stop.set()
    worker.join()
